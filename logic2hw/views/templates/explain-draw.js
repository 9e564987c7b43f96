// Elements, colours, and the two ways in which a map is drawn: as an image, or as named bars.
const $ = (id) => document.getElementById(id);
const WHITE = [255, 255, 255];
const INK = [28, 36, 48];
const HIGH = [192, 48, 43];
const LOW = [33, 102, 172];
const LIT = [27, 158, 119];
const DARK = [170, 179, 192];
const FADED = [236, 239, 243];
const RING = "#e08a00";
const MOST_BARS = 8;
const MAP_PIXELS = 200;

const css = (colour) => `rgb(${colour})`;
const mix = (from, to, share) => from.map((part, i) => Math.round(part + (to[i] - part) * share));
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

// Draws the inputs at about `size` CSS pixels, with a frame of the given colour around each of `rings`.
function paintImage(canvas, size, colourOf, rings = new Map()) {
  const rows = data.grid.length;
  const columns = data.grid[0].length;
  const side = Math.max(2, Math.round((2 * size) / Math.max(rows, columns)));
  Object.assign(canvas, { width: side * columns, height: side * rows });
  canvas.style.width = `${(side * columns) / 2}px`;
  const context = canvas.getContext("2d");
  const inset = Math.max(1, side / 12);
  context.lineWidth = 2 * inset;
  data.grid.forEach((line, y) => line.forEach((feature, x) => {
    context.fillStyle = css(colourOf(feature));
    context.fillRect(x * side, y * side, side, side);
    if (!rings.has(feature)) return;
    context.strokeStyle = rings.get(feature);
    context.strokeRect(x * side + inset, y * side + inset, side - 2 * inset, side - 2 * inset);
  }));
}

const shadesOf = (row) => (feature) => mix(WHITE, INK, row.levels[feature] / Math.max(1, features[feature].values.length - 1));
const ringsOf = (moves) => new Map(moves.map(({ feature }) => [feature, RING]));

// Whether a feature at this level is high, low or neither, as the key names them.
function sideOf(feature, level, leaning = 0) {
  const { categories, values } = features[feature];
  if (categories.length || level === MISSING) return "other";
  if (leaning) return leaning < 0 ? "low" : "high";
  return 2 * level + 1 < values.length ? "low" : "high";
}

// A map has a strength, a leaning and perhaps a level for each feature. `nameOf` says a feature with its value.
function drawMap(figure, { title, help, strengths, leanings, levels, nameOf }) {
  figure.replaceChildren();
  add(figure, "h3", { textContent: title });
  add(figure, "p", { className: "hint", textContent: help });
  if (!strengths) return;
  const most = greatest(strengths, 0);
  const order = range(features.length).filter((feature) => strengths[feature] > 0).sort((a, b) => strengths[b] - strengths[a]);
  const colourOf = (feature) => sideOf(feature, levels?.[feature], leanings[feature]);
  if (!order.length) {
    add(figure, "p", { textContent: "No input." });
  } else if (data.grid) {
    const canvas = add(figure, "canvas", { role: "img", ariaLabel: `Most of all ${order.slice(0, 3).map(nameOf).join(", ")}` });
    paintImage(canvas, MAP_PIXELS, (feature) =>
      mix(WHITE, colourOf(feature) === "low" ? LOW : HIGH, strengths[feature] / most));
  } else {
    const bars = add(figure, "div", { className: "bars" });
    for (const feature of order.slice(0, MOST_BARS)) {
      add(bars, "span", { textContent: nameOf(feature) });
      add(bars, "i", { className: colourOf(feature) }).style.width = `${(100 * strengths[feature]) / most}%`;
    }
    if (order.length > MOST_BARS) add(bars, "span", { className: "hint", textContent: `and ${order.length - MOST_BARS} more` });
  }
}
