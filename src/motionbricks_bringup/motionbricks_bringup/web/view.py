"""The view as a whole: server, pilot, scene and panel."""

import json

import numpy as np
import viser

from g1_model.errors import InputError
from motionbricks_bringup.web.panel import Panel
from motionbricks_bringup.web.pilot import Pilot, Stack
from motionbricks_bringup.web.plots import SILENT, SILENT_COLOUR, STATE_COLOURS
from motionbricks_bringup.web.props import LINGER, Props, box_hit, level_hit
from motionbricks_bringup.web.scene import Scene
from motionbricks_bringup.web.server import Server
from motionbricks_bringup.web.telemetry import Telemetry


class View:
    """Shows `telemetry` to browsers, and gives their commands to `stack`.

    Args:
        stack: Where commands go, always from the thread that calls `tick`.
        telemetry: What the owner keeps fresh.
        host: The address to listen on.
        port: 0 takes a free one.
        drive_real: Whether a real robot may be moved.
    """

    def __init__(
        self, stack: Stack, telemetry: Telemetry, host: str, port: int, drive_real: bool
    ) -> None:
        self._telemetry = telemetry
        self._pilot = Pilot(stack, telemetry, drive_real)
        server = self._server = Server(host, port, self._pilot.on_controls)
        self._scene = Scene(server.viser)
        self._props = Props(server.viser.scene, server.later(self._on_drag))
        self._panel = Panel(server, self._pilot, telemetry)
        server.viser.scene.on_click()(server.later(self._on_click))

    @property
    def url(self) -> str:
        """What to open."""
        return self._server.url

    @property
    def tabs(self) -> int:
        """How many are open."""
        return len(self._server.pages)

    def tick(self, now: float) -> None:
        """Carry out what browsers have asked for, and draw if any is open."""
        pilot, telemetry, server = self._pilot, self._telemetry, self._server
        pilot.now = now
        for request in server.requests():
            try:
                request()
            except InputError as error:
                telemetry.notify(str(error), now)
        scenes = server.viser.get_clients()
        pilot.tick(scenes)
        server.status = json.dumps(self._status(now))
        if scenes:
            with server.viser.atomic():
                if self._panel.following and not self._props.drag:
                    self._scene.follow(telemetry.qpos)
                self._scene.draw(telemetry, self._panel.layers)
                self._props.draw(telemetry.boxes, now)
                self._panel.update(now)

    def close(self) -> None:
        """End what the view has commanded, and stop serving."""
        self._pilot.halt()
        self._server.close()

    def _status(self, now: float) -> dict[str, object]:
        telemetry, bridge = self._telemetry, self._telemetry.bridge(now)
        state = bridge.state if bridge else SILENT
        waiting = "Start `motionbricks sim` or `motionbricks robot` with this ROS_DOMAIN_ID."
        missing = {"odometry": not telemetry.has_odometry(now), "planner": not telemetry.control}
        gaps = " and no ".join(name for name, gone in missing.items() if gone)
        activity = f"No {gaps} heard" if gaps else f"Commanded by {telemetry.control}"
        return {
            "time": now,
            "state": state,
            "colour": STATE_COLOURS.get(state, SILENT_COLOUR),
            "reason": bridge.reason if bridge else waiting,
            "robot": "Real robot" if telemetry.real else "Simulation" if bridge else "",
            "tracker": bridge.tracker if bridge else "",
            "armed": not bridge or bridge.armed,
            "activity": activity if bridge else "",
            "refusal": self._pilot.refusal(),
            "notices": telemetry.notices(now),
        }

    def _on_click(self, event: viser.SceneClickEvent) -> None:
        origin, direction = event.ray_origin + self._scene.centre, np.array(event.ray_direction)
        if name := box_hit(origin, direction, self._telemetry.boxes):
            self._panel.select(name)
        elif (point := level_hit(origin, direction)) is not None:
            self._pilot.go_to(event.client_id, point)

    def _on_drag(self, event: viser.SceneNodeDragEvent) -> None:
        if self._pilot.may_disturb() and (drag := self._props.follow_pointer(event)):
            self._panel.select(drag.boxes[0].name)
            if event.phase == "end":
                drag.until = self._pilot.now + LINGER
                body = drag.moved()[0]
                self._pilot.move_object(body.name, np.array([*body.centre[:2], body.yaw]))
