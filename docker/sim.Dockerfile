# The simulation's image, for x86-64.
FROM ros:humble-ros-base-jammy

COPY . /opt/motionbricks
RUN /opt/motionbricks/docker/install.sh

ENTRYPOINT ["/opt/motionbricks/docker/entrypoint.sh"]
CMD ["motionbricks", "sim"]
