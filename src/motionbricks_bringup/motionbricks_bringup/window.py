"""A MuJoCo window that follows the robot.

MuJoCo's own viewer reports no key releases and binds most letters, so it cannot drive a robot.
"""

from collections import deque

import glfw
import mujoco

from g1_model.arrays import Array
from g1_model.errors import InputError
from g1_sim import build_model


class Window:
    """Draws poses. Dragging orbits the camera, and the wheel zooms.

    Attributes:
        presses: The GLFW keys that have gone down, for the owner to take.
    """

    def __init__(self, title: str) -> None:
        window = glfw.create_window(1100, 720, title, None, None) if glfw.init() else None
        if not window:
            raise InputError("cannot open an OpenGL window; run `motionbricks sim --headless`")
        self._window = window
        glfw.make_context_current(self._window)
        self._model = build_model(visual=True)
        self._data = mujoco.MjData(self._model)
        self._scene = mujoco.MjvScene(self._model, maxgeom=200)
        self._context = mujoco.MjrContext(self._model, mujoco.mjtFontScale.mjFONTSCALE_100)
        self._option = mujoco.MjvOption()
        self._camera = mujoco.MjvCamera()
        self._camera.distance, self._camera.azimuth, self._camera.elevation = 3.0, 35.0, -15.0
        self._cursor = (0.0, 0.0)
        self.presses: deque[int] = deque()
        glfw.set_key_callback(self._window, self._on_key)
        glfw.set_cursor_pos_callback(self._window, self._on_cursor)
        glfw.set_scroll_callback(self._window, self._on_scroll)

    def poll(self) -> bool:
        """Handle input, and return whether the window is to stay open."""
        glfw.poll_events()
        return not glfw.window_should_close(self._window)

    def held(self, *keys: int) -> bool:
        """Whether any of these GLFW keys is down. None is, once the window has lost the focus."""
        return any(glfw.get_key(self._window, key) == glfw.PRESS for key in keys)

    def draw(self, qpos: Array, status: str, legend: dict[str, str]) -> None:
        """Show `qpos` `[36]`, with `status` at the top and a two-column `legend` at the bottom."""
        model, data = self._model, self._data
        data.qpos = qpos
        mujoco.mj_kinematics(model, data)
        self._camera.lookat[:] = qpos[0], qpos[1], 0.65
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            model, data, self._option, None, self._camera, everything, self._scene
        )
        view = mujoco.MjrRect(0, 0, *glfw.get_framebuffer_size(self._window))
        mujoco.mjr_render(view, self._scene, self._context)
        for corner, left, right in (
            (mujoco.mjtGridPos.mjGRID_TOPLEFT, status, ""),
            (mujoco.mjtGridPos.mjGRID_BOTTOMLEFT, "\n".join(legend), "\n".join(legend.values())),
        ):
            mujoco.mjr_overlay(
                mujoco.mjtFont.mjFONT_NORMAL, corner, view, left, right, self._context
            )
        glfw.swap_buffers(self._window)

    def _on_key(self, _window: object, key: int, _code: int, action: int, _mods: int) -> None:
        if key == glfw.KEY_ESCAPE:
            glfw.set_window_should_close(self._window, True)
        elif action == glfw.PRESS:
            self.presses.append(key)

    def _on_cursor(self, _window: object, x: float, y: float) -> None:
        if glfw.get_mouse_button(self._window, glfw.MOUSE_BUTTON_LEFT):
            camera = self._camera
            camera.azimuth -= 0.3 * (x - self._cursor[0])
            camera.elevation = min(0, max(-89, camera.elevation - 0.3 * (y - self._cursor[1])))
        self._cursor = x, y

    def _on_scroll(self, _window: object, _x: float, y: float) -> None:
        self._camera.distance = min(20, max(1, self._camera.distance * 0.9**y))
