// The station's state, its link to the server, and the live map. panels.js draws the controls.
"use strict";

const TRAIL_S = 150, SILENCE_MS = 4000;
const state = {exercises: [], watched: null, snapshot: null, selected: null, picking: null, draft: null, routes: [], outlooks: [], servers: []};
let socket, heardAt = 0, connected = false, calls = 0, picture = null, hintTimer;
const answers = new Map(), map = new TacticalMap(byId("map"), clicked);

function connect() {
  const own = socket = new WebSocket(`${location.protocol === "https:" ? "wss" : "ws"}://${location.host}/socket`);
  heardAt = performance.now();
  own.onopen = () => {
    send({token: sessionStorage.token ?? ""});
    if (state.watched) send({watch: state.watched});
  };
  own.onmessage = event => own === socket && received(JSON.parse(event.data));
  own.onclose = () => own === socket && lose();
}

function lose() {
  const old = socket;
  [socket, connected] = [null, false];
  old.close();
  answers.forEach(answer => answer({error: "The connection is lost, so that may not have been done."}));
  showPanels();
  setTimeout(connect, 700);
}

function send(message) {
  if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
}

// One call of InstructorService on the watched exercise's server. It gives null after showing an error.
async function call(method, request, quietly = false) {
  if (!connected || !state.watched) return quietly ? null : hint("There is no connection to an exercise.", 4000);
  const id = ++calls, answer = await new Promise(resolve => {
    answers.set(id, resolve);
    send({id, server: state.watched.server, method, request});
  });
  answers.delete(id);
  if (answer.error && !quietly) hint(answer.error, 6000);
  return answer.response ?? null;
}

async function instruct(instruction) {
  const {exercise} = state.watched ?? {}, changed = await call("Instruct", {exercise, ...instruction});
  if (changed && state.snapshot?.exercise.name === exercise) state.snapshot.exercise = changed;
  showPanels();
  return changed;
}

function received(message) {
  heardAt = performance.now();
  if (message.login) return askForToken(message.login);
  if (message.id) return answers.get(message.id)?.(message);
  if (message.servers) {
    [connected, state.servers] = [true, message.servers];
    state.exercises = message.servers.flatMap(each => (each.exercises ?? []).map(exercise => ({...exercise, server: each.address})));
    follow();
  } else {
    send({ready: true});
    if (message.snapshot.exercise.name === state.watched?.exercise) see(message.snapshot);
  }
  showPanels();
}

// An exercise that has moved to another server is found again by its name.
function follow() {
  const named = state.exercises.filter(each => each.name === (state.watched?.exercise ?? new URLSearchParams(location.hash.slice(1)).get("exercise")));
  const here = named.find(each => each.server === state.watched?.server);
  const next = (here?.connected ? here : named.find(each => each.connected)) ?? named[0] ?? (state.watched ? null : state.exercises[0]);
  if (next && next !== here) watch(next);
}

function watch({server, name}) {
  if (name !== state.watched?.exercise) {
    Object.assign(state, {snapshot: null, selected: null, routes: [], outlooks: []});
    picture = null;
    pick(null);
  }
  state.watched = {server, exercise: name};
  history.replaceState(null, "", "#" + new URLSearchParams({exercise: name}));
  send({watch: state.watched});
  call("ListPolicies", {}, true).then(listed => (state.policies = listed?.policies));
}

function askForToken(fault) {
  byId("login-fault").textContent = sessionStorage.token ? fault : "";
  byId("login").showModal();
}

byId("credentials").onchange = async ({target}) => {
  sessionStorage.token = /token = "(.*)"/.exec(await target.files[0].text())?.[1] ?? "none";
  byId("login").close();
  if (socket) lose();
};

const place = ({local, geodetic}) => geodetic ? [geodetic.longitude_deg, geodetic.latitude_deg] : [local.east_m, local.north_m];
const flat = point => picture.projection.flatten(...place(point));
const word = name => name.split("_")[1].toLowerCase().replace("unspecified", "neutral");

function see(snapshot) {
  state.snapshot = snapshot;
  const {exercise, tick, commands} = snapshot, now = performance.now();
  if (!tick?.entities.length) return (picture = null);
  const first = !picture || Boolean(tick.entities[0].geodetic) !== picture.projection.geodetic;
  const afresh = first || tick.episode !== picture.episode || tick.time_s < picture.time;
  if (afresh) {
    const projection = new Projection(Boolean(tick.entities[0].geodetic), place(tick.entities[0]));
    picture = {projection, episode: tick.episode, trails: new Map(), trailed: -Infinity, entities: [], at: now, ease: 100};
  }
  const before = new Map(eased(now).map(each => [each.id, each])), told = new Map(commands.map(each => [each.entity_id, each]));
  const landing = commands.filter(each => each.time_to_go_s).sort((a, b) => a.time_to_go_s - b.time_to_go_s), landed = new Map();
  const orders = new Map(landing.map(each => [each.entity_id, landed.set(each.target_id, (landed.get(each.target_id) ?? 0) + 1).get(each.target_id)]));
  const teams = new Map(exercise.teams.map(team => [team.name, team])), aims = likeliestAims();
  picture.entities = tick.entities.map(entity => {
    const [x, y] = flat(entity), command = told.get(entity.id), kind = word(entity.kind), aim = aims.get(entity.id);
    const own = teams.get(entity.team)?.aircraft[entity.id], [px, py] = own?.point ? flat(own.point) : [];
    const doing = command?.status === "STATUS_ARRIVED" ? "arrived" : command?.activity || (command ? word(command.status) : "");
    return {
      id: entity.id, kind, side: word(entity.side), x, y, radius: entity.radius_m, from: before.get(entity.id), team: entity.team,
      track: kind === "aircraft" ? picture.projection.turn(...place(entity), entity.track_deg) : 0, served: Boolean(command), doing,
      detail: [doing, aim && `${aim[0]} ${percent(aim[1])}?`].filter(Boolean).join(" · "), aim: aim?.[0], target: command?.target_id,
      point: own?.point && {x: px, y: py}, order: orders.get(entity.id), toGo: command?.time_to_go_s, speed: entity.speed_mps,
      ring: command ? exercise.policies[entity.team]?.separation_m / 2 : 0,
    };
  });
  if (tick.time_s !== picture.time) Object.assign(picture, {ease: Math.min(now - picture.at, 1000), at: now, time: tick.time_s});
  if (tick.time_s - picture.trailed >= TRAIL_S / 50) {
    const aircraft = [...before.values()].filter(each => each.kind === "aircraft");
    picture.trails = new Map(aircraft.map(each => [each.id, [...(picture.trails.get(each.id) ?? []).slice(-50), [each.x, each.y]]]));
    picture.trailed = tick.time_s;
  }
  if (afresh && (first || map.following)) map.fit(picture.entities);
}

function likeliestAims() {
  const aims = state.outlooks.flatMap(outlook => outlook.aims).filter(aim => Object.keys(aim.chances).length > 1);
  return new Map(aims.map(aim => [aim.entity_id, Object.entries(aim.chances).sort((a, b) => b[1] - a[1])[0]]));
}

// Each entity glides from where it was drawn to where it was last reported.
function eased(now) {
  const share = Math.min((now - picture.at) / (picture.ease || 1), 1), between = (from, to) => from + (to - from) * share;
  return picture.entities.map(({from, ...each}) => from ? {...each, x: between(from.x, each.x), y: between(from.y, each.y)} : each);
}

function drawMap(now) {
  requestAnimationFrame(drawMap);
  if (!picture) return map.draw({entities: []});
  const area = state.snapshot.exercise.rules.area?.corners.map(flat);
  map.draw({entities: eased(now), trails: picture.trails, area, draft: state.draft, routes: state.routes, selected: state.selected});
}

function hint(words, forMs) {
  clearTimeout(hintTimer);
  Object.assign(byId("hint"), {textContent: words ?? "", hidden: !words});
  if (forMs) hintTimer = setTimeout(() => hint(state.picking?.words), forMs);
}

// What the next click on the map means, if not a selection.
function pick(picking) {
  Object.assign(state, {picking, draft: picking?.area ? [] : null});
  document.body.classList.toggle("picking", Boolean(picking));
  byId("cancel").hidden = !picking;
  byId("draw-area").textContent = picking?.area ? "Finish area" : "Draw area";
  hint(picking?.words);
}

function clicked(entity, at) {
  if (!picture) return;
  if (state.picking?.area) return state.draft.push(at);
  if (state.picking) {
    const {aircraft} = state.picking, to = entity && entity.id !== aircraft ? {goal_id: entity.id} : {point: picture.projection.point(...at)};
    instruct({send: {entity_id: aircraft, ...to}});
    pick(null);
  } else select(entity?.kind === "aircraft" ? entity.id : null);
}

function select(id) {
  state.selected = id;
  if (id) document.querySelector("aside").scrollTop = 0;
  showPanels();
}

byId("draw-area").onclick = async () => {
  if (!state.picking?.area) return pick({area: true, words: "Click each corner in turn, then Finish area"});
  if (state.draft.length < 3) return hint("An area needs three corners or more", 3000);
  if (await instruct({area: {corners: state.draft.map(at => picture.projection.point(...at))}})) pick(null);
};
byId("cancel").onclick = () => pick(null);
byId("clear-area").onclick = () => instruct({area: {}});
byId("hold").onclick = () => instruct({hold: !state.snapshot?.exercise.rules.hold});
byId("bookmark").onsubmit = async event => {
  event.preventDefault();
  if (await instruct({bookmark: byId("note").value})) byId("note").value = "", hint("Bookmarked", 1500);
};
addEventListener("keydown", event => event.key === "Escape" && (state.picking ? pick(null) : select(null)));

async function poll() {
  const exercise = state.watched?.exercise;
  const [forecast, presets] = await Promise.all([call("Forecast", {exercise}, true), call("ListPresets", {}, true)]);
  if (exercise === state.watched?.exercise) state.outlooks = forecast?.outlooks ?? [];
  state.presets = presets?.presets ?? state.presets;
  state.policies ??= (await call("ListPolicies", {}, true))?.policies;
  setTimeout(poll, 1000);
}

setInterval(() => socket && performance.now() - heardAt > SILENCE_MS && lose(), 500);
connect();
poll();
requestAnimationFrame(drawMap);
