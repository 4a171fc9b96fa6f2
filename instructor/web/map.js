// The tactical map that the station and the debrief share. It works in metres east and north.
"use strict";

// Sides differ in shape as well as in colour, and the colours stay apart under colour blindness.
const INK = {blue: "#5cb8f5", red: "#ff9a4d", neutral: "#d5dde5", preview: "#f5e663", faint: "#8496a8", paper: "#0d1620"};
const RADIANS = Math.PI / 180, EARTH_M = 6371e3, FONT = "13px system-ui, sans-serif";

// Azimuthal equidistant about the first place seen, which serves at a pole and across 180°.
class Projection {
  constructor(geodetic, [longitude, latitude]) {
    Object.assign(this, {geodetic, longitude, sin: Math.sin(latitude * RADIANS), cos: Math.cos(latitude * RADIANS)});
  }

  flatten(first, second) {
    if (!this.geodetic) return [first, second];
    const east = (first - this.longitude) * RADIANS, sin = Math.sin(second * RADIANS), cos = Math.cos(second * RADIANS);
    const x = cos * Math.sin(east), y = this.cos * sin - this.sin * cos * Math.cos(east), across = Math.hypot(x, y) || 1e-12;
    const stretch = EARTH_M * Math.atan2(across, this.sin * sin + this.cos * cos * Math.cos(east)) / across;
    return [x * stretch, y * stretch];
  }

  // A true track, in degrees, as radians on the map.
  turn(first, second, track) {
    if (!this.geodetic) return track * RADIANS;
    const step = second > 0 ? -1e-3 : 1e-3, [x, y] = this.flatten(first, second), [u, v] = this.flatten(first, second + step);
    return track * RADIANS + Math.atan2((u - x) / step, (v - y) / step);
  }

  point(x, y) {
    if (!this.geodetic) return {local: {east_m: x, north_m: y}};
    const arc = Math.hypot(x, y) / EARTH_M, bearing = Math.atan2(x, y);
    const sin = this.sin * Math.cos(arc) + this.cos * Math.sin(arc) * Math.cos(bearing);
    const east = Math.atan2(Math.sin(bearing) * Math.sin(arc) * this.cos, Math.cos(arc) - this.sin * sin) / RADIANS;
    return {geodetic: {latitude_deg: Math.asin(sin) / RADIANS, longitude_deg: (this.longitude + east + 540) % 360 - 180}};
  }
}

// The squares of eight pixels that a box touches.
function cellsOf(x, y, width, height) {
  const cells = [];
  for (let column = x >> 3; column <= (x + width) >> 3; column++) {
    for (let row = y >> 3; row <= (y + height) >> 3; row++) cells.push(column * 4096 + row);
  }
  return cells;
}

// Bases lie far behind the fight, so the view leaves them out.
const fighting = entities => entities.filter(each => each.kind !== "base");

// A scene has `entities`, and may have `trails`, `routes`, `area`, `draft` and `selected`. An entity has id, kind,
// side, x, y and radius. An aircraft also has track, and may have served, detail, target, aim, ring and order.
class TacticalMap {
  constructor(canvas, onClick) {
    Object.assign(this, {canvas, pen: canvas.getContext("2d"), centre: [0, 0], scale: 0.005, following: true});
    this.scene = {entities: []};
    const fingers = new Map();
    let travel = 0;
    canvas.onpointerdown = event => {
      canvas.setPointerCapture(event.pointerId);
      fingers.set(event.pointerId, [event.offsetX, event.offsetY]);
      travel = fingers.size > 1 ? Infinity : 0;
    };
    canvas.onpointermove = event => {
      const last = fingers.get(event.pointerId), now = [event.offsetX, event.offsetY];
      if (!last) return;
      const other = [...fingers].find(([id]) => id !== event.pointerId)?.[1];
      const apart = place => Math.hypot(place[0] - other[0], place[1] - other[1]) + 1;
      fingers.set(event.pointerId, now);
      travel += Math.hypot(now[0] - last[0], now[1] - last[1]);
      if (other) this.zoom(apart(now) / apart(last), ...other);
      else if (travel > 6) {
        this.centre = [this.centre[0] - (now[0] - last[0]) / this.scale, this.centre[1] + (now[1] - last[1]) / this.scale];
        this.following = false;
      }
    };
    canvas.onpointercancel = event => fingers.delete(event.pointerId);
    canvas.onpointerup = event => {
      if (fingers.delete(event.pointerId) && travel <= 6) onClick(this.at(event.offsetX, event.offsetY), this.toWorld(event.offsetX, event.offsetY));
    };
    canvas.addEventListener("wheel", event => {
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY / 500), event.offsetX, event.offsetY);
    }, {passive: false});
    document.getElementById("zoom-in").onclick = () => this.zoom(1.5);
    document.getElementById("zoom-out").onclick = () => this.zoom(1 / 1.5);
    document.getElementById("fit").onclick = () => this.fit(this.scene.entities);
  }

  toScreen(x, y) {
    return [this.width / 2 + (x - this.centre[0]) * this.scale, this.height / 2 - (y - this.centre[1]) * this.scale];
  }

  toWorld(left, top) {
    return [this.centre[0] + (left - this.width / 2) / this.scale, this.centre[1] - (top - this.height / 2) / this.scale];
  }

  at(left, top) {
    const [x, y] = this.toWorld(left, top), away = each => Math.hypot(each.x - x, each.y - y) * this.scale;
    return this.scene.entities.filter(each => away(each) < 20).sort((a, b) => away(a) - away(b))[0];
  }

  zoom(factor, left = this.width / 2, top = this.height / 2) {
    const before = this.toWorld(left, top);
    this.scale = Math.min(Math.max(this.scale * factor, 2e-5), 0.5);
    const after = this.toWorld(left, top);
    this.centre = this.centre.map((value, axis) => value + before[axis] - after[axis]);
    this.following = false;
  }

  fit(everything) {
    const entities = fighting(everything);
    if (!entities.length) return;
    const span = axis => entities.reduce(([low, high], each) => (
      [Math.min(low, each[axis] - each.radius), Math.max(high, each[axis] + each.radius)]), [Infinity, -Infinity]);
    const [[west, east], [south, north]] = [span("x"), span("y")];
    this.centre = [(west + east) / 2, (south + north) / 2];
    this.scale = 0.8 * Math.min(this.canvas.clientWidth / (east - west + 10e3), this.canvas.clientHeight / (north - south + 10e3));
    this.following = true;
  }

  draw(scene) {
    const {canvas, pen} = this, ratio = devicePixelRatio, [width, height] = [canvas.clientWidth, canvas.clientHeight];
    const resized = width !== this.width || height !== this.height;
    Object.assign(this, {scene, width, height});
    if (resized) [canvas.width, canvas.height] = [width * ratio, height * ratio];
    const inView = (each, margin) => {
      const [left, top] = this.toScreen(each.x, each.y);
      return left > -margin && top > -margin && left < width + margin && top < height + margin;
    };
    if (this.following && (resized || !fighting(scene.entities).every(each => inView(each, -12)))) this.fit(scene.entities);
    pen.setTransform(ratio, 0, 0, ratio, 0, 0);
    Object.assign(pen, {fillStyle: INK.paper, font: FONT, lineJoin: "round"}).fillRect(0, 0, width, height);
    this.drawGrid();
    const byId = new Map(scene.entities.map(each => [each.id, each])), shown = scene.entities.filter(each => inView(each, 30));
    if (scene.area?.length) this.line([...scene.area, scene.area[0]], "#ffffffb0", 2, [12, 6]);
    if (scene.draft) this.line(scene.draft, INK.preview, 2, [12, 6]), scene.draft.forEach(place => this.circle(...place, 4 / this.scale, INK.preview, INK.preview));
    for (const each of scene.entities) {
      const ink = INK[each.side], target = byId.get(each.target) ?? each.point, aim = byId.get(each.aim);
      if (each.radius) this.circle(each.x, each.y, each.radius, ink + "a0", each.kind === "threat" ? ink + "1c" : null);
      if (each.ring) this.circle(each.x, each.y, each.ring, ink + "60");
      if (target && !each.order) this.line([[each.x, each.y], [target.x, target.y]], ink + (each.id === scene.selected ? "ff" : "70"), 1, [2, 5]);
      if (each.point) this.circle(each.point.x, each.point.y, 5 / this.scale, ink);
      if (aim && each.id === scene.selected) this.circle(aim.x, aim.y, 20 / this.scale, INK.preview);
      if (scene.trails?.has(each.id)) this.line([...scene.trails.get(each.id), [each.x, each.y]], ink + "80", 1.5);
    }
    const taken = new Set(shown.map(each => this.toScreen(each.x, each.y)).flatMap(([x, y]) => cellsOf(x - 5, y - 5, 10, 10)));
    for (const route of scene.routes ?? []) {
      this.line(route.points, INK.preview, 3);
      this.label(route.points[route.points.length >> 1], [route.words], INK.preview, taken);
    }
    shown.sort((a, b) => (a.kind === "aircraft") - (b.kind === "aircraft")).forEach(each => this.drawSymbol(each, each.id === scene.selected));
    const rank = each => (each.id === scene.selected) * 4 + (each.kind === "aircraft") * 2 + Boolean(each.served);
    for (const each of shown.sort((a, b) => rank(b) - rank(a))) {
      const lines = [each.order ? `#${each.order} ${each.id}` : each.id, ...(each.detail && (shown.length < 80 || each.id === scene.selected) ? [each.detail] : [])];
      this.label([each.x, each.y], lines, each.kind === "aircraft" ? INK[each.side] : INK[each.side] + "c0", taken);
    }
  }

  drawGrid() {
    const {pen, width, height} = this, wanted = 110 / this.scale, power = 10 ** Math.floor(Math.log10(wanted));
    const step = power * [1, 2, 5, 10].find(each => each * power >= wanted), pixels = step * this.scale, [left, top] = this.toScreen(0, 0);
    pen.beginPath();
    for (let x = left % pixels; x < width; x += pixels) pen.moveTo(x, 0), pen.lineTo(x, height);
    for (let y = top % pixels; y < height; y += pixels) pen.moveTo(0, y), pen.lineTo(width, y);
    Object.assign(pen, {strokeStyle: "#1a2836", lineWidth: 1}).stroke();
    pen.beginPath();
    [[0, -6], [0, 0], [-pixels, 0], [-pixels, -6]].forEach(([x, y]) => pen.lineTo(width - 20 + x, height - 18 + y));
    Object.assign(pen, {strokeStyle: INK.neutral, fillStyle: INK.neutral, lineWidth: 1.5}).stroke();
    pen.fillText(`${step / 1000} km · ${(step / 1852).toPrecision(3)} NM`, width - 12 - pixels, height - 25);
  }

  line(points, ink, thickness, dashes = []) {
    const {pen} = this;
    pen.beginPath();
    for (const point of points) pen.lineTo(...this.toScreen(...point));
    Object.assign(pen, {strokeStyle: ink, lineWidth: thickness}).setLineDash(dashes);
    pen.stroke();
    pen.setLineDash([]);
  }

  circle(x, y, radius, ink, fill) {
    const {pen} = this;
    pen.beginPath();
    pen.arc(...this.toScreen(x, y), radius * this.scale, 0, 2 * Math.PI);
    if (fill) Object.assign(pen, {fillStyle: fill}).fill();
    Object.assign(pen, {strokeStyle: ink, lineWidth: 1.2}).stroke();
  }

  drawSymbol(entity, selected) {
    const {pen} = this, ink = INK[entity.side], [left, top] = this.toScreen(entity.x, entity.y);
    const star = count => Array.from({length: 2 * count}, (_, index) => (
      [Math.sin(index * Math.PI / count), -Math.cos(index * Math.PI / count)].map(each => each * (index % 2 ? 4.5 : 10))));
    const corners = {
      aircraft: () => ({blue: [[0, -12], [8, 9], [0, 4], [-8, 9]], red: [[0, -13], [7, 3], [0, 9], [-7, 3]],
        neutral: [[0, -10], [2, -3], [10, 3], [2, 2], [1, 7], [4, 10], [-4, 10], [-1, 7], [-2, 2], [-10, 3], [-2, -3]]})[entity.side],
      asset: () => star(5), threat: () => star(4), base: () => [[-6, -6], [6, -6], [6, 6], [-6, 6]], fix: () => [[0, -8], [7, 5], [-7, 5]],
    }[entity.kind]();
    const sin = Math.sin(entity.track ?? 0), cos = Math.cos(entity.track ?? 0);
    pen.beginPath();
    corners.forEach(([x, y]) => pen.lineTo(left + x * cos - y * sin, top + x * sin + y * cos));
    pen.closePath();
    Object.assign(pen, {fillStyle: entity.side === "red" ? INK.paper : ink, strokeStyle: ink, lineWidth: entity.side === "red" ? 2.2 : 1});
    pen.fill(), pen.stroke();
    if (selected) this.circle(entity.x, entity.y, 18 / this.scale, "#ffffff");
  }

  // On whichever side is free, or not at all.
  label(place, lines, ink, taken) {
    const {pen} = this, [left, top] = this.toScreen(...place), texts = lines.map(text => text.length > 44 ? text.slice(0, 43) + "…" : text);
    const width = Math.max(...texts.map(text => pen.measureText(text).width)), height = 15 * texts.length;
    for (const [x, y] of [[left + 15, top - 9], [left - 16 - width, top - 9], [left - width / 2, top + 15], [left - width / 2, top - 15 - height]]) {
      const cells = cellsOf(x, y, width, height - 2);
      if (x < 0 || x + width > this.width || cells.some(cell => taken.has(cell))) continue;
      cells.forEach(cell => taken.add(cell));
      Object.assign(pen, {fillStyle: INK.paper + "b0"}).fillRect(x - 2, y, width + 4, height);
      return texts.forEach((text, row) => Object.assign(pen, {fillStyle: row ? "#a9b8c7" : ink}).fillText(text, x, y + 12 + 15 * row));
    }
  }
}

// Children that are strings become text nodes, so nobody's text is ever read as markup.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(child => child || child === 0));
  return made;
}

function clock(seconds) {
  const whole = Math.floor(Math.abs(seconds)), two = value => String(value).padStart(2, "0");
  return `${seconds < 0 ? "−" : ""}${whole >= 3600 ? Math.floor(whole / 3600) + ":" : ""}${two(Math.floor(whole / 60) % 60)}:${two(whole % 60)}`;
}

const byId = id => document.getElementById(id), percent = chance => `${Math.round(100 * chance)}%`;
