# The robot's image: JetPack 6.1 or 6.2, with its TensorRT 10.3, and ROS 2 Humble.
FROM nvcr.io/nvidia/l4t-jetpack:r36.4.0

ADD --chmod=644 https://raw.githubusercontent.com/ros/rosdistro/master/ros.key /usr/share/keyrings/ros.gpg
RUN echo "deb [signed-by=/usr/share/keyrings/ros.gpg] http://packages.ros.org/ros2/ubuntu jammy main" \
    > /etc/apt/sources.list.d/ros2.list

COPY . /opt/motionbricks
RUN /opt/motionbricks/docker/install.sh "cuda-python>=12.6.2,<12.7"

ENTRYPOINT ["/opt/motionbricks/docker/entrypoint.sh"]
CMD ["motionbricks", "doctor"]
