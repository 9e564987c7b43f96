const $ = (id) => document.getElementById(id);
const nameOf = (label) => data.classes[label] ?? String(label);
const count = (values) => values.reduce((sum, value) => sum + (value > 0), 0).toLocaleString("en");
const WHITE = [255, 255, 255], INK = [28, 36, 48], RED = [192, 48, 43], BLUE = [33, 102, 172];
const LIT = [240, 160, 20], DARK = [190, 198, 210], FADED = [245, 246, 249];
const MOST_DRAWN = { cells: 700, pins: 5000, inputs: 128 }, LAYER_MS = 40, RACE_MS = 90;
const css = (colour) => `rgb(${colour})`;
const mix = (from, to, share) => from.map((part, i) => Math.round(part + (to[i] - part) * share));
const shade = (value) => mix(WHITE, value > 0 ? RED : BLUE, Math.abs(value));
const state = { x: [], view: "signals", sample: data.samples[0], race: 0 };

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function addShape(parent, tag, attributes, text = "") {
  const shape = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  shape.textContent = text;
  return shape;
}

function paint(canvas, width, height, size, colourAt) {
  Object.assign(canvas, { width, height });
  const scale = size / Math.max(width, height), image = new ImageData(width, height);
  Object.assign(canvas.style, { width: `${width * scale}px`, height: `${height * scale}px` });
  for (let place = 0; place < width * height; place++) {
    const colour = colourAt(place);
    if (colour) image.data.set([...colour, 255], 4 * place);
  }
  canvas.getContext("2d").putImageData(image, 0, 0);
}

const places = data.grid.flat();
const paintInputs = (canvas, size, colourOf) =>
  paint(canvas, data.grid[0].length, data.grid.length, size, (place) => places[place] >= 0 && colourOf(places[place]));

function addFigure(parent, caption) {
  const figure = add(parent, "figure");
  return [add(figure, "canvas"), add(figure, "figcaption", { textContent: caption })];
}

// The nodes of each layer, from the inputs to the outputs.
const layers = [Array.from({ length: data.inputs }, (_, i) => 1 + i)];
for (let cell = 0; cell < cells; cell++) {
  if (!cell || cell === units || (cell < units && net.layers[cell] !== net.layers[cell - 1])) layers.push([]);
  layers.at(-1).push(first + cell);
}

function symbolOf(cell) {
  const start = net.starts[cell], table = net.tables[2 * cell];
  if (net.kinds[cell]) return cell < units ? "≥" : "Σ";
  if (net.starts[cell + 1] - start !== 2) return "f";
  const swap = (net.pins[start] & 1) | ((net.pins[start + 1] & 1) << 1);
  const plain = [0, 1, 2, 3].reduce((sum, entry) => sum | (((table >> (entry ^ swap)) & 1) << entry), 0);
  return ["0", "⊽", "<", "¬", ">", "¬", "⊕", "⊼", "∧", "=", "·", "≤", "·", "≥", "∨", "1"][plain];
}

// A small net: every gate and wire.
function drawGates() {
  const widest = Math.max(...layers.map((layer) => layer.length)), width = Math.max(900, 20 * widest);
  const gap = Math.max(24, Math.min(80, 560 / layers.length)), pitch = (layer) =>
    layers.length > 8 ? Math.min(40, width / widest) : width / layer.length;
  const svg = addShape($("network"), "svg", { viewBox: `0 0 ${width} ${gap * (layers.length - 1) + 24}` });
  const wires = addShape(svg, "g", {}), at = [], circles = [], lines = [];
  layers.forEach((layer, depth) => layer.forEach((node, index) => {
    const [x, y] = (at[node] = [width / 2 + pitch(layer) * (index + 0.5 - layer.length / 2), 12 + gap * depth]);
    const cell = node - first, delay = `transition-delay: ${depth * LAYER_MS}ms`;
    circles[node] = addShape(svg, "circle", { cx: x, cy: y, r: 8, style: delay, class: depth ? "gate" : "input" });
    const title = !depth ? data.inputNames[index] ?? `input ${index}` : cell < units ? `layer ${depth - 1}, unit ${index}` : `output ${index}`;
    addShape(circles[node], "title", {}, title);
    addShape(svg, "text", { x, y }, depth ? symbolOf(cell) : index);
    if (!depth) circles[node].onclick = () => setInput(index, 1 - state.x[index]);
    for (let pin = net.starts[cell]; depth && pin < net.starts[cell + 1]; pin++) {
      const from = at[net.pins[pin] >> 1];
      if (from && net.effects[pin]) lines[pin] = addShape(wires, "line", { x1: from[0], y1: from[1], x2: x, y2: y, style: delay });
    }
  }));
  return (colourOf, followed) => {
    circles.forEach((circle, node) => (circle.style.fill = css(mix(WHITE, colourOf(node), 0.6))));
    lines.forEach((line, pin) => {
      line.style.stroke = css(colourOf(net.pins[pin] >> 1));
      line.style.opacity = !followed || followed[pin] ? 0.7 : 0.05;
    });
  };
}

// A large net: a square for each layer, and a pixel for each gate.
function drawLayers() {
  const blocks = layers.slice(1, -1).map((layer) => [layer, ...addFigure($("network"), "")]);
  return (colourOf, followed, reached) => blocks.forEach(([layer, canvas, caption], depth) => {
    const side = Math.ceil(Math.sqrt(layer.length)), kept = reached ? `${count(layer.map((node) => reached[node]))} of ` : "";
    paint(canvas, side, side, 180, (place) => place < layer.length && colourOf(layer[place]));
    caption.textContent = `Layer ${depth}: ${kept}${count(layer)}`;
  });
}

const small = cells <= MOST_DRAWN.cells && net.pins.length <= MOST_DRAWN.pins && data.inputs <= MOST_DRAWN.inputs;
const showNetwork = small ? drawGates() : drawLayers();
const bars = layers.at(-1).map((_, k) => {
  add($("votes"), "span", { textContent: data.outputs === 1 ? "score" : nameOf(k) });
  return [add($("votes"), "i"), add($("votes"), "b")];
});

function describe(result, output, part) {
  if (!part) return `${count(result.values.subarray(first))} of ${units.toLocaleString("en")} gates or neurons are on.`;
  const size = `${count(part.reached.subarray(first, first + units))} of ${units.toLocaleString("en")} gates or neurons`;
  const inputs = `${count(part.reached.subarray(1, first))} inputs`, whose = data.outputs === 1 ? "the score" : `class ${nameOf(output)}`;
  if (part.map) return `The trace of ${whose} passes ${size}. With its ${inputs} held, the traced votes stay as they are.`;
  const score = result.scores[output], least = data.thresholds[output];
  const answer = data.outputs === 1 ? "" : ` It answers ${score >= least ? "yes" : "no"}: its score is ${score}, and yes begins at ${least}.`;
  return `The cone of ${whose} keeps ${size}, and ${inputs}.${answer} "logic2hw prune --class" cuts it further.`;
}

function update() {
  const result = run(state.x), { values, scores, label } = result;
  const output = $("class").value === "" ? outputOf(label) : Number($("class").value);
  const part = state.view === "trace" ? trace(values, output) : state.view === "carve" ? cone(output) : null;
  const colourOf = (node) =>
    part && !part.reached[node] ? FADED : node >= first + units ? DARK
      : part?.map ? (values[node] ? RED : BLUE) : values[node] ? LIT : DARK;
  paintInputs($("inputs"), 280, (i) =>
    part?.map?.[i] ? shade(Math.sign(part.map[i]) * (0.12 + 0.88 * Math.abs(part.map[i])))
      : mix(state.x[i] ? INK : WHITE, DARK, part && !part.reached[1 + i] ? 0.7 : 0));
  showNetwork(colourOf, part?.followed, part?.reached);
  const least = Math.min(0, ...scores), range = Math.max(1, ...scores) - least;
  bars.forEach(([bar, number], k) => {
    bar.style.width = `${(100 * (scores[k] - least)) / range}%`;
    bar.className = k === outputOf(label) ? "winner" : "";
    number.textContent = scores[k];
  });
  $("answer").textContent = nameOf(label);
  $("status").textContent = describe(result, output, part);
  for (const button of document.querySelectorAll(".view")) button.setAttribute("aria-pressed", button.id === state.view);
}

function setRow(x) {
  clearInterval(state.race);
  $("lanes").replaceChildren();
  state.x = [...x];
  update();
}

const setInput = (input, value) => setRow(state.x.map((bit, i) => (i === input ? value : bit)));

function race() {
  setRow(state.x);
  const { values, label } = run(state.x), { map } = trace(values, outputOf(label)), all = state.x.map((_, i) => i);
  const keys = all.map(Math.random), unchanged = state.x.every((bit, i) => bit === state.sample.x[i]);
  const orders = {
    ...(unchanged && { "Exact flips": state.sample.flips }),
    FanIn: all.filter((i) => map[i]).sort((a, b) => Math.abs(map[b]) - Math.abs(map[a])),
    Random: all.sort((a, b) => keys[a] - keys[b]),
  };
  let lanes = Object.entries(orders).map(([name, order]) => ({ name, order, x: [...state.x], flips: 0, parts: addFigure($("lanes"), name) }));
  const step = (lane) => {
    const [canvas, caption] = lane.parts;
    if (lane.flips < lane.order.length) lane.x[lane.order[lane.flips++]] ^= 1;
    const now = run(lane.x).label, over = now !== label || lane.flips === lane.order.length;
    paintInputs(canvas, 112, (i) => (lane.x[i] === state.x[i] ? (lane.x[i] ? INK : WHITE) : lane.x[i] ? RED : LIT));
    caption.textContent = `${lane.name}: ${lane.flips} flipped${now !== label ? `, now ${nameOf(now)}` : over ? ", no change" : ""}`;
    caption.className = over ? "finished" : "";
    return !over;
  };
  state.race = setInterval(() => {
    const pace = Math.ceil(((lanes[0]?.flips ?? 0) + 1) / 20);
    for (let turn = 0; turn < pace; turn++) lanes = lanes.filter(step);
    if (!lanes.length) clearInterval(state.race);
  }, RACE_MS);
}

function inputAt(event) {
  const box = $("inputs").getBoundingClientRect();
  const row = data.grid[Math.floor(((event.clientY - box.top) / box.height) * data.grid.length)];
  return row?.[Math.floor(((event.clientX - box.left) / box.width) * row.length)] ?? -1;
}

$("inputs").onpointerdown = (event) => {
  state.pen = 1 - (state.x[inputAt(event)] ?? 0);
  setInput(inputAt(event), state.pen);
};
$("inputs").onpointermove = (event) => {
  const input = inputAt(event);
  $("inputs").title = data.inputNames[input] ?? `input ${input}`;
  if (event.buttons && state.x[input] === 1 - state.pen) setInput(input, state.pen);
};
for (const sample of data.samples) {
  add($("sample"), "option", { textContent: sample.row + (sample.true === null ? "" : `: labelled ${nameOf(sample.true)}`) });
}
add($("class"), "option", { value: "", textContent: "the answer" });
layers.at(-1).forEach((_, k) => add($("class"), "option", { value: k, textContent: nameOf(k) }));
for (const { title, values } of data.maps) paintInputs(addFigure($("maps"), title)[0], 140, (i) => shade(values[i]));
for (const button of document.querySelectorAll(".view")) button.onclick = () => { state.view = button.id; update(); };
$("choice").hidden = data.outputs === 1;
$("class").onchange = update;
$("sample").onchange = $("reset").onclick = () => setRow((state.sample = data.samples[$("sample").selectedIndex]).x);
$("clear").onclick = () => setRow(state.x.map(() => 0));
$("race").onclick = race;
setRow(state.sample.x);
