# Held between the palms. Its default size suits the G1's shoulders.
version: 1
mount: loose
size: [0.24, 0.3, 0.22]
mass: 1
uses:
  # On a table.
  - fits: {middle: [0.7, 1.1], length: &length [0.1, 0.4], width: &width [0.15, 0.42]}
    validated: {builtin: {middle: [0.7, 0.95], length: [0.16, 0.36], width: [0.16, 0.36]}}
    sides: 4
    engage:
      - {name: walk up, stand: [back - 0.24, 0, 0]}
      - &wide # Straight up, the hands would catch the table's edge.
        name: arms out
        frame: robot
        left_hand: [-0.03, 0.45, 0.84]
        right_hand: [-0.03, -0.45, 0.84]
        seconds: 0.8
        drop_frames: 6
      - &ready
        name: hands ready
        frame: robot
        left_hand: [0.04, left + 0.13, top + 0.02]
        right_hand: [0.04, right - 0.13, top + 0.02]
        seconds: 0.8
        drop_frames: 6
      - {name: reach, grip: [0, 0, middle], spread: 0.07, seconds: 1.2, drop_frames: 4}
      - {name: grasp, grip: [0, 0, middle], grasp: true, seconds: 0.6}
      - &lift {name: lift, grip: [0, 0, middle + 0.11], seconds: 0.8, drop_frames: 4}
      - {name: draw in, frame: robot, grip: [front + 0.22, 0, middle + 0.13], seconds: 1.0}
      - &step_back {name: step back, frame: robot, stand: [-0.38, 0, 0]}
      - {name: carry, frame: robot, grip: [front + 0.19, 0, 0.84], seconds: 0.8}
    release:
      - {name: walk up, stand: [back - length - 0.36, 0, 0]}
      # Well clear of the table, because a load sinks and sways in a walk.
      - {name: raise, frame: robot, grip: [front + 0.22, 0, middle + 0.2], seconds: 1.0}
      - {name: close in, stand: [back - 0.29, 0, 0]}
      - *lift
      - {name: put down, grip: [0, 0, middle + 0.003], grasp: false, seconds: 1.0}
      - {name: let go, grip: [0, 0, middle], spread: 0.08, seconds: 0.6, drop_frames: 3}
      - *ready
      - *wide
      - {name: stand, seconds: 0.9}
      - *step_back
  # On the floor, or on something low.
  - fits: {middle: [0.09, 0.7], length: *length, width: *width}
    validated: {builtin: {middle: [0.09, 0.15], length: [0.16, 0.36], width: [0.16, 0.36]}}
    sides: 4
    engage:
      - &walk_up {name: walk up, stand: [back - 0.27, 0, 0]}
      - name: crouch
        posture: &bent {height: 0.6, pitch: 0.8}
        grip: [0, 0, middle + 0.15]
        spread: 0.09
        seconds: 1.9
        drop_frames: 5
      - {name: reach, grip: [0, 0, middle], spread: 0.06, posture: *bent, seconds: 0.7, drop_frames: 4}
      - {name: grasp, grip: [0, 0, middle], grasp: true, posture: *bent, seconds: 0.6}
      - {name: lift, grip: [0, 0, middle + 0.11], posture: *bent, seconds: 0.8, drop_frames: 4}
      - {name: rise, frame: robot, grip: [front + 0.19, 0, 0.84], seconds: 1.9}
      - *step_back
    release:
      - *walk_up
      - {name: lower, grip: [0, 0, middle + 0.11], posture: *bent, seconds: 1.9, drop_frames: 4}
      - {name: put down, grip: [0, 0, middle + 0.003], grasp: false, posture: *bent, seconds: 1.0}
      - {name: let go, grip: [0, 0, middle], spread: 0.08, posture: *bent, seconds: 0.6, drop_frames: 3}
      - {name: clear, grip: [0, 0, middle + 0.15], spread: 0.09, posture: *bent, seconds: 0.7, drop_frames: 5}
      - {name: stand, seconds: 1.9}
      - *step_back
