# A curve at a steady pace, and then an abrupt stop.
duration: 10
delay: 0.02
events:
  - {t: 0.5, velocity: [0.8, 0, 0.3]}
  - {t: 6.5, velocity: [0, 0, 0]}
expect:
  velocity_error: 0.1
  yaw_rate_error: 0.1
  response_time: 1.0
  tracking_error: 0.2
  joint_error: 0.06
  stands_still: true
