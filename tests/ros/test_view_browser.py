"""The view in headless Chromium, against a running simulation."""

import base64
import io
import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
import yaml
from geometry_msgs.msg import Vector3
from motionbricks_msgs.msg import ObjectArray
from PIL import Image
from playwright.sync_api import Error, sync_playwright
from rcl_interfaces.srv import ListParameters

from g1_model import ros
from g1_model.pose import ground_pose
from motionbricks_bringup.commands.demo import ROOM

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium or google-chrome on the PATH")

FLAGS = [
    *["--disable-gpu", "--enable-unsafe-swiftshader", "--disable-quic", "--no-first-run"],
    *["--disable-background-networking", "--disable-component-update", "--disable-sync"],
    "--no-proxy-server",
    "--host-resolver-rules=MAP rebound.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
# WebGL in software would take every core, so the page gets few frames, and paints only on request.
THRIFT = """
    window.requestAnimationFrame = (draw) => setTimeout(() => draw(performance.now()), 250);
    window.cancelAnimationFrame = clearTimeout;
    const gl = WebGL2RenderingContext.prototype;
    for (const name of ["clear", "drawArrays", "drawElements", "drawElementsInstanced"]) {
        const draw = gl[name];
        gl[name] = function (...values) { if (window.painting) draw.apply(this, values); };
    }
"""
PAINT = """() => {
    const { canvas, syncCanvasSize } = window.__viserMutable;
    window.painting = true;
    syncCanvasSize(canvas.clientWidth, canvas.clientHeight);  // It draws a frame at once.
    window.painting = false;
    return canvas.toDataURL().split(",")[1];
}"""
# Where a point of a scene node is on the screen, by the hooks that viser has for tests.
PIXEL = """([name, xyz]) => {
    const { camera, canvas, nodeRefFromName } = window.__viserMutable;
    const point = nodeRefFromName[name].localToWorld(camera.position.clone().set(...xyz));
    const { x, y } = point.project(camera), box = canvas.getBoundingClientRect();
    return [box.left + box.width * (1 + x) / 2, box.top + box.height * (1 - y) / 2];
}"""
CONNECTS = """(url) => new Promise((resolve) => {
    const socket = new WebSocket(url);
    socket.onopen = () => resolve(true);
    socket.onclose = () => resolve(false);
})"""
KEYFRAMES = """() => {
    const cloud = __viserMutable.nodeRefFromName["/world/keyframes"];
    return cloud?.getObjectByProperty("isPoints", true)?.geometry.attributes.position.count;
}"""
ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS, timeout=90_000)


@pytest.fixture(scope="module")
def url(shared_domain, tmp_path_factory):
    """The address that the view, where there is a display, hands to the user's browser."""
    folder = tmp_path_factory.mktemp("view")
    opener, opened = folder / "browser", folder / "opened"
    opener.write_text(f'#!/bin/sh\necho "$1" > {opened}.new && mv {opened}.new {opened}\n')
    opener.chmod(0o755)
    shared_domain.environment |= {"DISPLAY": ":99", "BROWSER": str(opener)}
    shared_domain.command("view")
    shared_domain.until(opened.exists)
    return opened.read_text().strip()


@pytest.fixture(scope="module")
def page(browser, url):
    """One tab for all, since it is slow to load. The last test closes it."""
    page = browser.new_page(viewport={"width": 900, "height": 560})
    page.set_default_timeout(90_000)
    page.add_init_script(THRIFT)
    page.goto(url)
    page.get_by_text("Plan time").wait_for()
    page.get_by_text("No bridge is heard").wait_for()
    return page


@pytest.fixture(scope="module")
def sim(shared_domain, page):
    """A kinematic robot, which the view has to find after it has started."""
    shared_domain.simulate("--tracker", "none", "--objects", ROOM)
    page.locator("#g1-pad").wait_for()
    return shared_domain


def insist(sim, action, condition, patience=8.0):
    """Repeat an action until it has worked: on a machine that stalls, the view rightly lets go."""
    due = 0.0

    def repeat():
        nonlocal due
        if time.monotonic() > due:
            action()
            due = time.monotonic() + patience

    sim.until(condition, repeat)


def walk(sim, press):
    """Return once `press` has moved the robot, with the way that it has gone."""
    start = sim.pose
    insist(sim, press, lambda: np.linalg.norm((sim.pose - start)[:2]) > 0.25)
    return (sim.pose - start)[:2] @ [np.cos(start[2]), np.sin(start[2])]


def press_w(page):
    page.keyboard.up("w")
    page.keyboard.down("w")


def click_floor(page, x, y):
    page.mouse.click(*page.evaluate(PIXEL, ["/world", [x, y, 0]]))


def test_other_pages_cannot_drive(browser, page, url):
    """A page from elsewhere can neither connect to the view nor frame it, even by rebinding."""

    class Elsewhere(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(f'<html><iframe src="{url}"></iframe>'.encode())

    controls = f"{url.replace('http', 'ws')}controls"
    assert page.evaluate(CONNECTS, controls)
    other = browser.new_page()
    with HTTPServer(("127.0.0.1", 0), Elsewhere) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        other.goto(f"http://127.0.0.1:{server.server_port}/", timeout=90_000)
        assert other.frames[1].url.startswith("chrome-error:")
        assert not other.evaluate(CONNECTS, controls)
        # Nor can the view's own page be led to another server, whose scripts it would run.
        fetch = "(url) => fetch(url, { mode: 'no-cors' })"
        with pytest.raises(Error, match="Failed to fetch"):
            page.evaluate(fetch, other.url)
        other.goto("about:blank")
        server.shutdown()
    assert other.goto(url.replace("127.0.0.1", "rebound.test"), timeout=90_000).status == 403
    assert not other.evaluate(CONNECTS, controls.replace("127.0.0.1", "rebound.test"))
    other.close()


def test_the_picture(sim, page):
    """The G1's white shell stands where its pelvis is, and the plots have data."""
    sim.until(lambda: page.locator("#g1-state").inner_text() == "tracking")
    assert page.locator("#g1-robot").inner_text() == "Simulation"
    lengths = "Object.values(__viserTestpoints.uplots).map((plot) => plot.chart.data[0].length)"
    sim.until(lambda: min(page.evaluate(lengths)) > 0)
    picture = np.array(Image.open(io.BytesIO(base64.b64decode(page.evaluate(PAINT)))).convert("L"))
    x, y = (round(part) for part in page.evaluate(PIXEL, ["/world/robot", [0, 0, 0.2]]))
    assert np.median(picture[y - 2 : y + 3, x - 2 : x + 3]) > 100
    assert np.median(picture[y - 2 : y + 3, x + 100 : x + 130]) < 60


def test_a_clicked_goal_is_reached(sim, page):
    """The robot stands on the spot of the floor that was clicked, and the page says so."""
    goal = sim.pose[:2] + [0.7, -0.4]
    insist(sim, lambda: click_floor(page, *goal), page.get_by_text("Goal: done").is_visible, 20)
    sim.run(0.1)
    assert sim.pose[:2] == pytest.approx(goal, abs=0.1)


def test_keys_drive_until_the_focus_is_lost(sim, page):
    """The release of a key would go to another window, so losing the focus counts as one."""
    assert walk(sim, lambda: press_w(page)) > 0.2
    forward = "Math.max(...Object.values(__viserTestpoints.uplots)[0].chart.data[1].slice(-3))"
    insist(sim, lambda: press_w(page), lambda: page.evaluate(forward) == 0.7)  # It is plotted.
    insist(sim, lambda: press_w(page), lambda: page.evaluate(KEYFRAMES))
    page.evaluate("dispatchEvent(new Event('blur'))")
    page.keyboard.down("w")  # As a key that is still down repeats.
    sim.assert_stands_still(settling=2.0)
    page.keyboard.up("w")


def test_on_screen_keys_and_stop(sim, page):
    """Space stops the robot under a held button, and it has to be armed again."""
    page.locator("[data-hold=back]").hover()
    assert walk(sim, lambda: (page.mouse.up(), page.mouse.down())) < -0.2
    page.keyboard.press("Space")
    sim.assert_stands_still(settling=2.0)
    page.mouse.up()
    page.locator("[data-press=arm]").click()
    sim.until(lambda: page.locator("#g1-state").inner_text() == "tracking")


def test_styles_and_pushes(sim, page):
    """The list and Tab both change the style, and a push is as hard as the slider says."""
    page.locator("input[value=walk]:visible").click()
    page.get_by_role("option", name="stealth").click()
    sim.until(lambda: sim.status["style"] == "stealth")
    page.keyboard.press("Tab")
    sim.until(lambda: sim.status["style"] != "stealth")
    page.locator(f"input[value={sim.status['style']}]:visible").wait_for()

    pushes = []
    sim.node.create_subscription(Vector3, "/sim/push", pushes.append, 1)
    insist(sim, page.get_by_role("button", name="↑").click, lambda: pushes, 2)
    yaw = sim.pose[2]
    expected = [0.4 * np.cos(yaw), 0.4 * np.sin(yaw)]
    assert [pushes[0].x, pushes[0].y] == pytest.approx(expected, abs=0.05)


def test_an_object_is_dragged_and_used(sim, page):
    """The chair goes where it is dropped, and the robot sets off for it until a key takes over."""
    inbox, places = ros.Inbox(sim.node, ObjectArray, "objects", 1), []

    def chair():
        for seen in inbox:
            (pose,) = (item.pose for item in seen.objects if item.name == "chair")
            places.append(ground_pose(ros.from_pose(pose.position, pose.orientation)))
        return places and [places[-1]]

    def drag():
        page.mouse.move(*page.evaluate(PIXEL, ["/world", [*start[:2], 0.32]]))
        page.mouse.down()
        page.mouse.move(
            *page.evaluate(PIXEL, ["/world", [start[0] + 0.5, start[1], 0.32]]), steps=4
        )
        page.mouse.up()

    sim.until(chair)
    start = places[0]
    insist(sim, drag, lambda: chair()[0][0] != start[0])
    assert places[-1] - start == pytest.approx([0.5, 0, 0], abs=0.06)
    page.locator("input[value=chair]:visible").wait_for()
    walk(sim, page.get_by_role("button", name="Interact").click)
    sim.until(lambda: sim.status["control"] == "interact")
    insist(sim, lambda: press_w(page), lambda: sim.status["control"] == "cmd_vel")
    page.keyboard.up("w")


def test_rviz_listens_to_what_the_stack_publishes(sim):
    """Its displays' topics exist with their types, and the planner hears its goal tool."""
    manager = yaml.safe_load((ROOT / "launch/g1.rviz").read_text())["Visualization Manager"]
    kinds = {
        item["Topic"]["Value"]: item["Class"].split("/")[1].replace("SetGoal", "PoseStamped")
        for item in manager["Displays"] + manager["Tools"]
        if "Topic" in item
    }
    assert len(kinds) == 3
    for topic, kind in kinds.items():
        ends = sim.node.get_publishers_info_by_topic(topic)
        ends = ends or sim.node.get_subscriptions_info_by_topic(topic)
        assert {end.topic_type.split("/")[-1] for end in ends if end.node_name != "viewer"} == {
            kind
        }


def test_the_manual_has_every_name(sim):
    """Each topic, service, action and parameter of the four running nodes."""
    ends = sim.node.get_topic_names_and_types() + sim.node.get_service_names_and_types()
    own = [name for name, (kind, *_) in ends if "_interfaces/" not in kind]
    names = {name.partition("/_action/")[0].lstrip("/") for name in own}
    for node in ("planner", "bridge", "simulator", "viewer"):
        client = sim.node.create_client(ListParameters, f"/{node}/list_parameters")
        sim.until(client.service_is_ready)
        names |= set(sim.result(client.call_async(ListParameters.Request())).result.names)
    assert {"motionbricks/play", "motionbricks/stop", "odom", "object_noise"} <= names
    manual = (ROOT / "docs/ros.md").read_text().replace("`/", "`")
    assert {name for name in names if f"`{name}`" not in manual} <= {
        "start_type_description_service"
    }


def test_a_closed_tab_stops_the_robot(sim, page):
    """It stands well short of the goal that the tab had set."""
    goal = sim.pose[:2] + [8, -7]
    insist(sim, lambda: click_floor(page, *goal), lambda: sim.status["control"] == "go_to")
    page.close()
    sim.until(lambda: sim.status["tabs"] == "0")
    sim.assert_stands_still(settling=2.0)
    assert np.linalg.norm(goal - sim.pose[:2]) > 1
    assert "go_to: cancelled" in sim.output
    assert "Traceback" not in sim.output
