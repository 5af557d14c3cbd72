# Name the service: `docker compose -f docker/compose.yaml up sim`. docs/jetson.md has the rest.
name: motionbricks

services:
  sim:
    profiles: [sim]
    build: {context: .., dockerfile: docker/sim.Dockerfile}
    network_mode: host  # The view is on 127.0.0.1, and DDS stays on loopback.
    ipc: host
    environment: [ROS_DOMAIN_ID]

  robot:
    profiles: [robot]
    build: {context: .., dockerfile: docker/jetson.Dockerfile}
    command: motionbricks robot --interface ${ROBOT_INTERFACE:-eth0} ${ROBOT_OPTIONS:-}
    runtime: nvidia
    network_mode: host
    ipc: host
    volumes:
      - cache:/root/.cache  # TensorRT's engines.
      - ${ROBOT_FILES:-/etc/motionbricks}:/etc/motionbricks:ro  # Your models and parameters.
    # On the way out the robot stands, and is then let go. Killing the container would cut that
    # short, and the watchdog with it.
    stop_grace_period: 15m

volumes:
  cache:
