// Replays the frames in the page. A frame is [elapsed, time, cast, six numbers an entity, outlooks].
const {about, casts, frames} = JSON.parse(byId("data").textContent), end = frames.at(-1)[0], MOST_EVENTS = 2000, ARRIVED = 2;
const bar = Object.assign(byId("time"), {max: end}), projections = new Map();
let selected = null, playing = false, lastDrawn = 0, shownEpisode = 0, listed = [], shownForecast;
const map = new TacticalMap(byId("map"), entity => (selected = entity?.id));

function entitiesOf([, , number, values]) {
  const cast = casts[number], scale = cast.geodetic ? 1e-5 : 1;
  if (!projections.has(cast.episode) && values.length) projections.set(cast.episode, new Projection(cast.geodetic, [values[0] * scale, values[1] * scale]));
  const projection = projections.get(cast.episode);
  return cast.entities.map(([id, kind, side, radius, name], index) => {
    const [first, second, track, target, activity, status] = values.slice(6 * index, 6 * index + 6), team = name && cast.teams[name];
    const [x, y] = projection.flatten(first * scale, second * scale), detail = status === ARRIVED ? "arrived" : team?.activities?.[activity];
    return {id, kind, side, radius, x, y, detail, served: Boolean(team), ring: team?.ring, target: team?.ring ? null : cast.entities[target]?.[0],
      track: kind === "aircraft" ? projection.turn(first * scale, second * scale, track) : 0};
  });
}

let scenery = {index: -1};
function sceneryAt(index) {
  if (scenery.index === index) return scenery;
  const {episode, area} = casts[frames[index][2]], sameEpisode = at => frames[at] && casts[frames[at][2]].episode === episode, trails = new Map();
  const stride = Math.max(Math.round(3 * frames.length / (end + 1)), 1);
  for (let at = index - index % stride; sameEpisode(at) && frames[index][0] - frames[at][0] < 150; at -= stride) {
    for (const each of entitiesOf(frames[at])) if (each.kind === "aircraft") trails.set(each.id, [[each.x, each.y], ...(trails.get(each.id) ?? [])]);
  }
  const entities = entitiesOf(frames[index]), next = new Map((sameEpisode(index + 1) ? entitiesOf(frames[index + 1]) : []).map(each => [each.id, each]));
  return (scenery = {index, episode, trails, entities, next, area: entities.length ? area.map(corner => projections.get(episode).flatten(...corner)) : []});
}

function draw(now) {
  requestAnimationFrame(draw);
  if (playing) bar.value = Number(bar.value) + (now - lastDrawn) / 1000 * byId("speed").value;
  lastDrawn = now;
  const elapsed = Number(bar.value), index = Math.max(frames.findLastIndex(frame => frame[0] <= elapsed), 0), [at, time, , , outlooks] = frames[index];
  if (elapsed >= end && playing) byId("play").click();
  const {episode, trails, next, area, entities: fixed} = sceneryAt(index), share = next.size ? (elapsed - at) / (frames[index + 1][0] - at) : 0;
  const aims = new Map(outlooks.flatMap(each => each[3]).map(([id, ...aim]) => [id, aim]));
  const entities = fixed.map(each => {
    const to = next.get(each.id) ?? each, aim = aims.get(each.id);
    return {...each, x: each.x + share * (to.x - each.x), y: each.y + share * (to.y - each.y), aim: aim?.[0],
      detail: [each.detail, aim && `${aim[0]} ${percent(aim[1])}?`].filter(Boolean).join(" · ")};
  });
  if (episode !== shownEpisode && map.following) map.fit(entities);
  shownEpisode = episode;
  map.draw({entities, trails, area, selected});
  byId("clock").textContent = (about.episodes > 1 ? `Episode ${episode} · ` : "") + clock(time + elapsed - at);
  listed.forEach(([item, when]) => item.classList.toggle("past", when < elapsed));
  if (shownForecast !== outlooks) byId("forecast").replaceChildren(...(shownForecast = outlooks).map(([side, holds, horizon]) => (
    element("p", {}, element("b", {className: side}, percent(holds)), ` that the ${side} defence holds for ${horizon / 60} min`))));
}

function listEvents() {
  const chosen = about.events.filter(event => [event[2], ""].includes(byId("kind").value)), some = chosen.slice(0, MOST_EVENTS);
  listed = some.map(([when, time, , words, ids]) => [element("li", {}, element("button", {onclick: () => ([bar.value, selected] = [when, ids[0]])},
    element("b", {}, clock(time)), " ", words)), when]);
  byId("events").replaceChildren(...listed.map(([item]) => item), chosen.length > some.length ? `and ${chosen.length - some.length} more, which the CSV has` : "");
  byId("marks").replaceChildren(...some.map(([when, , kind]) => element("i", {style: `left: ${100 * when / (end || 1)}%`, className: ["leak", "loss", "bookmark"].includes(kind) ? "loud" : ""})));
}

const COLUMNS = {flown_s: ["flown", clock], flown_km: ["km", Math.round], in_threat_s: ["in threat", clock], exposure: ["exposure", value => value.toFixed(1)],
  intercepts: ["intercepts"], leaks: ["leaks"], losses: ["losses"], landings: ["landings"]};
const columns = Object.entries(COLUMNS).filter(([name]) => about.measures.some(([, own]) => own[name]));
byId("measures").append(element("tr", {}, element("th"), ...columns.map(([, [words]]) => element("th", {}, words))), ...about.measures.map(([id, own]) => (
  element("tr", {onclick: () => (selected = id)}, element("td", {}, id), ...columns.map(([name, [, shown = String]]) => element("td", {}, shown(own[name])))))));
document.title = `${(byId("title").textContent = about.exercise)} · debrief`;
byId("about").textContent = `${new Date(about.started).toLocaleString()} · ${clock(end)} long${about.whole ? "" : " · the recording was cut short"}`;
byId("kind").append(...[...new Set(about.events.map(event => event[2]))].sort().map(kind => element("option", {}, kind)));
byId("kind").onchange = listEvents;
byId("play").onclick = () => {
  if ((playing = !playing) && bar.value >= end) bar.value = 0;
  byId("play").textContent = playing ? "Pause" : "Play";
};
listEvents();
requestAnimationFrame(draw);
