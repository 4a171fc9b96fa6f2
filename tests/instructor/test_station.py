"""The page in a real browser, against a real server and a simulator that ticks when the test says so."""

import copy
import http.client
from urllib.parse import urlencode, urlsplit

import numpy as np
import pytest
from entities import RED, STRIKE, asset, entity, fly, jet, km, team
from playwright.sync_api import expect
from processes import eventually, server

from redair.bridges.client import Client, Unavailable
from redair.bridges.spawn import spawned
from redair.proto import redair_pb2 as pb

expect.set_options(timeout=30_000)
MARKUP = "<img src=x onerror=document.title='run'>"


@pytest.fixture(scope="module")
def url(address):
    with spawned("station", "--listen=127.0.0.1:0", f"--server={address}") as last_word:
        yield last_word()


@pytest.fixture
def open_page(browser, url):
    pages, faults = [], []

    def open_(exercise, at=url):
        pages.append(page := browser.new_page(viewport={"width": 1400, "height": 900}))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith(at) or faults.append(request.url))
        page.goto(f"{at}#{urlencode({'exercise': exercise})}")
        expect(page.locator("#name")).to_have_text(exercise)
        return page

    yield open_
    for page in pages:
        page.close()
    assert faults == []


def click_map(page, east_km, north_km):
    left, top = page.evaluate("at => map.toScreen(...at)", [1000 * east_km, 1000 * north_km])
    page.locator("#map").click(position={"x": left, "y": top})


def settings(client, name):
    return next(each for each in client.exercises() if each.name == name)


def test_dragging_shows_the_route_and_releasing_flies_it_and_a_second_instructor_sees_that(client, open_page):
    entities = copy.deepcopy(STRIKE)
    with client.open([team("risk-tunable", theta=0.5)], "drag") as exercise:
        fly(exercise, entities, 3)
        page, other = open_page("drag"), open_page("drag")
        expect(page.locator("#teams")).to_contain_text("keep clear")
        box = page.get_by_label("blue theta").bounding_box()
        page.mouse.move(box["x"] + 8, box["y"] + 15)
        page.mouse.down()
        widest = "Math.max(...state.routes[0]?.points.map(point => Math.abs(point[0])) ?? [NaN])"
        for share, test in (0.1, "> 15e3"), (1, "< 1e3"):
            page.mouse.move(box["x"] + share * box["width"], box["y"] + 15)
            eventually(lambda test=test: page.evaluate(f"{widest} {test}"))
        expect(page.locator(".foreseen")).to_contain_text("exposure 2")
        assert settings(client, "drag").teams[0].preferences["theta"] == 0.5
        page.mouse.up()
        expect(other.locator("#teams output")).to_have_text("1")
        places = []
        fly(exercise, entities, 200, 3, watch=lambda _: places.append(km(entities[0])))
    assert np.abs(np.real(places)).max() < 2
    expect(page.locator("#alert")).to_contain_text("has ended")


def test_every_control_reaches_the_exercise_and_names_stay_text(client, open_page):
    entities = [
        jet(MARKUP, 0, -35, "<b>team"),
        *STRIKE[1:],
        jet("bad", speed_mps=-1),
        jet("raider", 30, 0, "red", RED),
        asset("plant", -30, -20, 1),
    ]
    with client.open([team("risk-tunable", "<b>team"), team("raider-league", "red")], MARKUP) as exercise:

        def after(change):
            eventually(lambda: exercise.tick(0, entities) and change(settings(client, MARKUP)))

        exercise.tick(0, entities)
        page = open_page(MARKUP)
        expect(page.locator("#recording")).to_have_text("● Recording")
        expect(page.locator("#notices")).to_contain_text("speed_mps is -1")
        expect(page.locator("#forecast")).to_contain_text("blue defence holds")
        click_map(page, 0, -35)
        page.get_by_text("Send to…").click()
        click_map(page, -20, 30)
        after(lambda now: abs(km(now.teams[0].aircraft[MARKUP].point) - (-20 + 30j)) < 0.5)
        page.get_by_text("Hand back").click()
        after(lambda now: not now.teams[0].aircraft)
        page.get_by_label(f"{MARKUP} theta").press("End")
        after(lambda now: now.teams[0].aircraft[MARKUP].preferences.get("theta") == 1)
        page.get_by_label("Preset name").fill(MARKUP)
        page.get_by_role("button", name="Save").click()
        page.get_by_label("<b>team policy").select_option("attack-fixed")
        after(lambda now: now.teams[0].policy == "attack-fixed")
        page.get_by_label("red difficulty").press("Home")
        after(lambda now: now.teams[1].preferences["difficulty"] == 0)
        page.locator("#presets").get_by_text(MARKUP).click()
        after(lambda now: now.teams[1].preferences["difficulty"] == 1)
        page.get_by_label("Trainee's name").fill("Pilot 7")
        page.get_by_text("Adapt the difficulty").click()
        after(lambda now: list(now.rules.coaching.entity_ids) == [MARKUP])
        page.get_by_text("Draw area").click()
        for corner in (-30, -30), (30, -30), (0, 30):
            click_map(page, *corner)
        page.get_by_role("button", name="Finish area").click()
        after(lambda now: len(now.rules.area.corners) == 3)
        page.get_by_label("Note for the debrief").fill(MARKUP)
        page.get_by_role("button", name="Bookmark").click()
        page.get_by_text("Stop the fight").click()
        expect(page.locator("#alert")).to_contain_text("The fight is stopped")
        expect(page.locator("#bookmarks")).to_contain_text(MARKUP)
        assert (page.locator("img").count(), page.title()) == (0, "redair station")
        client.delete_preset(MARKUP)


def test_air_traffic_has_rings_and_a_landing_order(client, open_page):
    entities = [
        jet("second", 0, 90, side=0, speed_mps=140, track_deg=180),
        jet("first", 50, 0, side=0, speed_mps=140, track_deg=270),
        entity("AMS", 0, 0, pb.KIND_FIX, 0),
    ]
    with client.open([team("arrivals")], "traffic") as exercise:
        exercise.tick(0, entities)
        page = open_page("traffic")
        expect(page.locator("#landings li")).to_contain_text(["#1 first", "#2 second"])
        assert page.evaluate("picture.entities.map(each => each.ring)") == [0, 1.5 * 1852, 1.5 * 1852]


def test_a_lost_connection_shows_and_comes_back(open_page):
    with (
        server("127.0.0.1:0", "--station", "127.0.0.1:0", station=True) as (process, address),
        Client(address) as client,
    ):
        url, exercise = process.stdout.readline().split()[-1], client.open([team("risk-tunable")], "lasting")
        exercise.tick(0, STRIKE)
        page = open_page("lasting", url)
        process.kill()
        expect(page.locator("#alert")).to_contain_text("Connection lost")
        with server(address, "--station", urlsplit(url).netloc, station=True):
            eventually(lambda: exercise.tick(65, STRIKE), ignoring=Unavailable)
            expect(page.locator("#clock")).to_have_text("01:05")
            expect(page.locator("#alert")).to_be_hidden()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 101),
        ({"Origin": "http://other.test"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "rebound.test", "Origin": "http://rebound.test"}, 403),
    ],
)
def test_another_site_cannot_open_the_socket(url, headers, status):
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    upgrade = {
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": "A" * 22 + "==",
    }
    connection.request("GET", "/socket", headers=upgrade | headers)
    assert connection.getresponse().status == status
    connection.close()
    connection.request("GET", "/")
    assert "frame-ancestors 'none'" in connection.getresponse().headers["Content-Security-Policy"]
