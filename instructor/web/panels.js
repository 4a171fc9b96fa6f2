// The station's controls. Each is built again only when what it shows has changed, and never under a finger.
"use strict";

const STEPS = 1000, MOST_LISTED = 40, built = new Map();
let dragging = null, pressed = false;
addEventListener("pointerdown", () => (pressed = true), true);
for (const kind of ["pointerup", "pointercancel"]) addEventListener(kind, () => (pressed = false), true);

function panel(id, shown, build) {
  const key = JSON.stringify(shown), root = byId(id), active = root.contains(document.activeElement) ? document.activeElement : null;
  if (built.get(id) === key || pressed || root.contains(dragging)) return;
  built.set(id, key);
  const typed = [...root.querySelectorAll("input[type=text]")].map(each => [each.name, each.value]);
  root.replaceChildren(...[shown && build(shown)].flat().filter(Boolean));
  const named = name => [...root.querySelectorAll("[name]")].find(each => each.name === name) ?? {focus() {}};
  typed.forEach(([name, value]) => (named(name).value = value));
  if (active?.name) named(active.name).focus();
}

const section = (title, ...children) => element("section", {}, title && element("h2", {}, title), ...children);
const row = (className, ...children) => element("div", {className: "row " + className}, ...children);
const button = (words, onclick, properties = {}) => element("button", {type: "button", onclick, ...properties}, words);
const list = lines => element("ul", {}, ...lines.slice(0, MOST_LISTED).map(line => element("li", {}, ...line)),
  lines.length > MOST_LISTED && element("li", {className: "faint"}, `and ${lines.length - MOST_LISTED} more`));
const title = name => name === "theta" ? "Risk θ" : name[0].toUpperCase() + name.slice(1).replace(/_nm$/, ", NM").replace(/_(km|deg|s)$/, ", $1").replaceAll("_", " ");

// A slider's travel is spread evenly over the preference's stops.
function valueAt({stops, discrete}, position) {
  const along = position / STEPS * (stops.length - 1), index = Math.min(Math.floor(along), stops.length - 2);
  const value = discrete ? stops[Math.round(along)] : stops[index] + (stops[index + 1] - stops[index]) * (along - index);
  return Math.min(Math.max(Number(value.toPrecision(3)), stops[0]), stops.at(-1));
}

function positionOf({stops}, value) {
  const index = Math.max(stops.findIndex(stop => stop >= value), 1);
  return STEPS * (index - 1 + (value - stops[index - 1]) / (stops[index] - stops[index - 1] || 1)) / (stops.length - 1);
}

function slider(preference, value, whom) {
  const name = `${whom.entity_id ?? whom.team} ${preference.name}`, shown = element("output", {}, String(value));
  const step = preference.discrete ? STEPS / (preference.stops.length - 1) : 5, foreseen = element("small", {className: "foreseen"});
  const input = element("input", {type: "range", name, ariaLabel: name, max: STEPS, step, value: positionOf(preference, value)});
  const request = () => ({...whom, preferences: {[preference.name]: valueAt(preference, input.value)}});
  let asking = false, moved = 0;
  const release = () => {
    [dragging, state.routes, foreseen.textContent] = [null, [], ""];
    built.delete(input.closest("aside > div")?.id);
  };
  input.oninput = async () => {
    [dragging, shown.value, moved] = [input, valueAt(preference, input.value), moved + 1];
    if (asking) return;
    // One preview is in flight, and it is renewed while the slider is held, because the aircraft flies on.
    for (asking = true; dragging === input;) {
      const asked = moved, answer = await call("Preview", {exercise: state.watched.exercise, ...request()}, true);
      if (answer && dragging === input && picture) foreseen.textContent = foresee(answer.routes);
      for (let waited = 0; asked === moved && waited < 50; waited++) await new Promise(done => setTimeout(done, 10));
    }
    asking = false;
  };
  input.onchange = () => (release(), instruct({preferences: request()}));
  input.onpointerup = input.onpointercancel = input.onblur = () => setTimeout(() => dragging === input && release());
  return element("label", {}, row("spread", title(preference.name), foreseen, shown), input,
    row("spread faint", element("span", {}, preference.minimum_label), element("span", {}, preference.maximum_label)));
}

function foresee(routes) {
  const words = route => `${route.arrives ? "" : "next "}${clock(route.time_s)} · exposure ${route.exposure.toFixed(1)}`;
  state.routes = routes.map(route => ({words: words(route), points: Array.from({length: route.points.length / 2}, (_, index) => (
    picture.projection.flatten(route.points[2 * index], route.points[2 * index + 1])))}));
  return routes.length === 1 ? words(routes[0]) : routes.length ? `exposure ${routes.reduce((sum, each) => sum + each.exposure, 0).toFixed(1)} in all` : "";
}

function teamPanel({team, policy, members, names}) {
  const choices = [...new Set([...names, team.policy])].map(name => element("option", {selected: name === team.policy}, name));
  const swap = ({target}) => (built.delete("teams"), instruct({swap: {team: team.name, policy: target.value}}));
  const chip = ([id, chosen]) => button(id + (team.aircraft[id] ? " ✱" : ""), () => select(id), {className: chosen ? "on" : "", title: "Select this aircraft"});
  return section("", row("spread", element("h3", {}, team.name), element("select", {ariaLabel: `${team.name} policy`, onchange: swap}, ...choices)),
    element("small", {}, policy.summary), ...policy.preferences.map(each => slider(each, team.preferences[each.name], {team: team.name})),
    row("chips wrap", ...members.slice(0, 12).map(chip), members.length > 12 && element("small", {}, `and ${members.length - 12} more`)));
}

function aircraftPanel({id, doing, target, team, policy}) {
  const own = team?.aircraft[id], sent = Boolean(own?.goal_id || own?.point), valueOf = name => own?.preferences[name] ?? team.preferences[name];
  const heading = row("spread", element("h3", {}, id), button("Close", () => select(null)));
  if (!team) return section("", heading, element("small", {}, "Someone else flies this aircraft."));
  return section("", heading, element("small", {}, `${team.name} · ${doing}${target ? " → " + target : ""}`),
    ...policy.preferences.map(each => slider(each, valueOf(each.name), {team: team.name, entity_id: id})),
    row("", button("Send to…", () => pick({aircraft: id, words: `Click a target or a point for ${id}`}), {className: "grow"}),
      button("Hand back", () => instruct({send: {entity_id: id}}), {className: "grow", disabled: !sent})));
}

function coachingPanel({coaching, others}) {
  const turnOn = fields => instruct({coaching: fields});
  if (coaching) {
    return section("Adaptive training", element("p", {}, `${coaching.trainee} flies ${coaching.entity_ids.join(", ")}, aiming for ${percent(coaching.target)} success.`),
      element("small", {}, coaching.reason || "It starts with the next episode."),
      coaching.overruled && element("small", {}, "Your own difficulty stands. The trainer only keeps score."),
      row("", coaching.overruled && button("Let it adapt again", () => turnOn({...coaching, overruled: false})), button("Turn off", () => turnOn({}))));
  }
  const name = element("input", {type: "text", name: "trainee", placeholder: "Trainee's name", ariaLabel: "Trainee's name"});
  const flown = element("select", {ariaLabel: "Trainee's aircraft"}, ...others.map(id => element("option", {value: id}, id)));
  return section("Adaptive training", row("", name, flown),
    button("Adapt the difficulty", () => name.value.trim() ? turnOn({trainee: name.value.trim(), entity_ids: [flown.value]}) : name.focus()));
}

function presetPanel(names) {
  const name = element("input", {type: "text", name: "preset", placeholder: "Name these settings", ariaLabel: "Preset name"});
  const save = async () => await instruct({save_preset: name.value}) && (name.value = "", hint("Saved", 1500));
  return section("Presets", ...names.map(each => row("chips", button(each, () => instruct({apply_preset: each}), {className: "grow"}),
    button("Delete", () => confirm(`Delete the preset ${each}?`) && call("DeletePreset", {name: each}), {ariaLabel: `Delete ${each}`}))),
  row("", name, button("Save", save)));
}

function trouble(exercise) {
  if (!connected) return "Connection lost. Trying again…";
  const silent = state.servers.filter(each => !each.exercises).map(each => each.address);
  const listed = state.exercises.some(each => each.name === state.watched?.exercise);
  if (silent.length && (!listed || !exercise)) return `Connection lost: no answer from ${silent.join(", ")}. Trying again…`;
  if (!state.watched) return "No exercise is running. One appears here as soon as a simulator connects.";
  if (!listed) return "This exercise has ended.";
  if (exercise && !exercise.connected) return "The simulator has lost its connection. Its aircraft hold their track.";
  if (exercise?.recording === "RECORDING_FAILED") return exercise.notices.find(each => each.code === "recording_failed").message;
  return exercise?.rules.hold ? "The fight is stopped. Every served aircraft orbits where it is." : silent.length ? `No answer from ${silent.join(", ")}.` : "";
}

function showPanels() {
  const exercise = state.snapshot?.exercise, entities = picture?.entities ?? [], words = trouble(exercise), held = Boolean(exercise?.rules.hold);
  Object.assign(byId("alert"), {textContent: words, hidden: !words});
  document.body.classList.toggle("lost", /^Connection lost|ended/.test(words));
  byId("name").textContent = exercise?.name ?? "redair";
  byId("clock").textContent = exercise ? clock(exercise.time_s) : "";
  const [recording, look] = {RECORDING_ON: ["● Recording", "on"], RECORDING_FAILED: ["Recording stopped", "loud"]}[exercise?.recording] ?? ["Not recorded", ""];
  Object.assign(byId("recording"), {textContent: recording, className: "badge " + look, hidden: !exercise});
  if (!pressed) Object.assign(byId("hold"), {textContent: held ? "Release the fight" : "Stop the fight", className: held ? "on" : "", disabled: !exercise});
  byId("clear-area").hidden = !exercise?.rules.area?.corners.length;

  const watched = each => each.name === state.watched?.exercise && each.server === state.watched.server;
  panel("exercises", state.exercises.map(each => ({...each, watched: watched(each)})), listed => [element("h2", {}, "Exercises"), ...listed.map(each => (
    element("button", {className: each.watched ? "on" : "", onclick: () => watch(each), title: each.name}, each.name,
      element("small", {}, !each.connected ? "simulator lost" : state.servers.length > 1 ? each.server : each.policies.join(", ")))))]);
  const chosen = entities.find(each => each.id === state.selected), team = chosen?.served && exercise.teams.find(each => each.name === chosen.team);
  panel("aircraft", chosen && {id: chosen.id, doing: chosen.doing, target: chosen.target, team: team || null, policy: exercise.policies[chosen.team]}, aircraftPanel);
  const names = (state.policies ?? []).filter(each => !each.needs.includes("the Act call")).map(each => each.name);
  panel("teams", exercise?.teams.slice(0, 100).map(each => ({team: each, policy: exercise.policies[each.name], names,
    members: entities.filter(one => one.served && one.team === each.name).map(one => [one.id, one.id === state.selected])})), teams => teams.map(teamPanel));
  const landing = entities.filter(each => each.order).sort((a, b) => a.target.localeCompare(b.target) || a.order - b.order);
  panel("landings", landing.length && landing.map(each => [`#${each.order} ${each.id} → ${each.target} in ${clock(each.toGo)}`]), lines => section("Landing order", list(lines)));
  const others = entities.filter(each => each.kind === "aircraft" && each.side !== "neutral" && !exercise.policies[each.team]?.preferences.some(one => one.name === "difficulty"));
  const adapts = exercise?.teams.some(each => "difficulty" in each.preferences);
  panel("coaching", adapts && {coaching: exercise.rules.coaching, others: others.slice(0, 200).map(each => each.id)}, coachingPanel);
  panel("notices", exercise?.notices.length && exercise.notices, notices => section("⚠ Notices", list(notices.map(each => [element("b", {}, each.entity_id), " ", each.message]))));
  panel("presets", exercise && (state.presets ?? []).map(each => each.name), presetPanel);
  panel("bookmarks", exercise?.bookmarks.length && exercise.bookmarks, marks => section("Bookmarks", list(marks.toReversed().map(each => [element("b", {}, clock(each.time_s)), " ", each.note]))));
  panel("forecast", state.outlooks.map(each => [word(each.side), percent(each.holds), each.horizon_s / 60]), outlooks => outlooks.map(([side, holds, minutes]) => (
    element("p", {}, element("b", {className: side}, holds), ` that the ${side} defence holds for ${minutes} min`))));
}
