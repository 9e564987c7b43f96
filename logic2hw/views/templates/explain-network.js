// The drawing of a net, from left to right. A tall layer is folded into a block, and a large net gets a pixel a gate.
const MOST_DRAWN = { nodes: 1500, pins: 6000 };
const PITCH = 20;
const TALLEST = 24; // nodes in a column of a block
const MOST_NAMED = 40; // inputs
const LETTER = 8.2; // the width of one, roughly
const LONGEST_NAME = 28;
const LEAST_GAP = 18; // between layers
const TOP = 44;
const OUTPUT_PITCH = 32;
const LEAST_FIRST_ZOOM = 0.7; // at which text can still be read
const SYMBOLS = { AND: "&", OR: "or", XOR: "xor", NAND: "nand", NOR: "nor", XNOR: "xnor" };

function addShape(parent, tag, attributes, text = "") {
  const shape = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  shape.textContent = text;
  return shape;
}

const shortened = (name) => (name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME - 1)}…` : name);
const widthOf = (names) => LETTER * greatest(names.map((name) => shortened(name).length), 1);

// The inputs, and then the gates and neurons by their depth.
function layersOf({ inputs, units, first, nodes, starts, pins }) {
  const depths = new Uint32Array(nodes);
  const layers = [range(inputs).map((input) => 1 + input)];
  for (let cell = 0; cell < units; cell++) {
    let depth = 1;
    for (let pin = starts[cell]; pin < starts[cell + 1]; pin++) depth = Math.max(depth, depths[pins[pin] >> 1] + 1);
    depths[first + cell] = depth;
    (layers[depth] ??= []).push(first + cell);
  }
  return layers;
}

class Drawing {
  constructor(drawn, outputNames) {
    this.net = drawn;
    this.outputNames = outputNames;
    this.isSmall = drawn.nodes <= MOST_DRAWN.nodes && drawn.pins.length <= MOST_DRAWN.pins;
    this.svg = addShape(document.createDocumentFragment(), "svg", {});
    this.wireGroup = addShape(this.svg, "g", {});
    this.places = [];
    this.circles = [];
    this.images = [];
    this.zoom = null;
    const blocks = layersOf(drawn).map((nodes, depth) => this.blockOf(nodes, depth));
    this.height = Math.max(greatest(blocks.map((block) => block.height)), OUTPUT_PITCH * drawn.outputs);
    const gap = blocks.length > 8 || !this.isSmall ? LEAST_GAP : Math.max(40, Math.min(360, $("network").clientWidth / 3) / blocks.length);
    let left = blocks[0].isNamed ? 20 + widthOf(data.bitNames) : 30;
    blocks.forEach((block, depth) => {
      const heading = depth ? (blocks.length > 8 ? depth : `layer ${depth}`) : "inputs";
      addShape(this.svg, "text", { x: left + block.width / 2, y: 20, "text-anchor": "middle" }, heading);
      this.addBlock(block, left);
      left += block.width + gap;
    });
    this.addOutputs(left + 20);
    this.wires = this.isSmall ? this.addWires() : [];
    this.svg.setAttribute("viewBox", `0 0 ${this.width} ${TOP + this.height + 12}`);
  }

  blockOf(nodes, depth) {
    const tallest = this.isSmall ? TALLEST : Math.ceil(Math.sqrt(2 * nodes.length));
    const isNamed = this.isSmall && !depth && nodes.length <= MOST_NAMED;
    const columns = isNamed ? 1 : Math.ceil(nodes.length / tallest);
    const rows = Math.ceil(nodes.length / columns);
    const roomy = this.net.nodes <= 40 ? 1.6 * PITCH : PITCH;
    const pitch = this.isSmall ? roomy : Math.min(PITCH, (TALLEST * PITCH * 0.75) / rows);
    return { nodes, isNamed, columns, rows, pitch, width: columns * pitch, height: rows * pitch };
  }

  addBlock(block, left) {
    const { nodes, isNamed, rows, pitch, width, height } = block;
    const top = TOP + (this.height - height) / 2;
    if (!this.isSmall) {
      this.images.push({ block, shape: addShape(this.svg, "image", { x: left, y: top, width, height }) });
      return;
    }
    nodes.forEach((node, index) => {
      const x = left + pitch * (Math.floor(index / rows) + 0.5);
      const y = top + pitch * ((index % rows) + 0.5);
      const name = this.nameOf(node);
      this.places[node] = [x, y];
      this.circles[node] = addShape(this.svg, "circle", { cx: x, cy: y, r: 0.43 * pitch, class: node < this.net.first ? "input" : "gate" });
      this.circles[node].onpointerenter = () => ($("node").textContent = `This one: ${name}.`);
      if (isNamed) addShape(this.svg, "text", { x: left - 6, y, "text-anchor": "end" }, shortened(name));
      if (node >= this.net.first && SYMBOLS[name]) addShape(this.svg, "text", { x, y, class: "symbol" }, SYMBOLS[name]);
    });
  }

  nameOf(node) {
    const { first, starts, pins, kinds, tables } = this.net;
    const cell = node - first;
    if (cell < 0) return data.bitNames[node - 1];
    const count = starts[cell + 1] - starts[cell];
    if (kinds[cell] || count !== 2) return `a ${kinds[cell] ? "neuron" : "gate"} of ${counted(count, "input")}`;
    const [a, b] = [pins[starts[cell]] & 1, pins[starts[cell] + 1] & 1];
    const entry = (first, second) => (tables[2 * cell] >> ((first ^ a) | ((second ^ b) << 1))) & 1;
    return data.gateNames[8 * entry(0, 0) + 4 * entry(0, 1) + 2 * entry(1, 0) + entry(1, 1)];
  }

  addOutputs(left) {
    const { outputs, first, units } = this.net;
    const width = widthOf(this.outputNames) + 90;
    addShape(this.svg, "text", { x: left, y: 20 }, outputs === 1 ? "output" : "outputs");
    this.outputs = range(outputs).map((output) => {
      const y = TOP + this.height / 2 + OUTPUT_PITCH * (output + 0.5 - outputs / 2);
      const group = addShape(this.svg, "g", { class: "output" });
      addShape(group, "rect", { x: left, y: y - 13, width, height: 26, rx: 5 });
      this.places[first + units + output] = [left, y];
      return { group, text: addShape(group, "text", { x: left + 8, y }) };
    });
    this.width = left + width + 12;
  }

  addWires() {
    const { cells, first, starts, pins, effects } = this.net;
    const wires = [];
    for (let cell = 0; cell < cells; cell++) {
      const [x2, y2] = this.places[first + cell];
      for (let pin = starts[cell]; pin < starts[cell + 1]; pin++) {
        const [x1, y1] = this.places[pins[pin] >> 1] ?? [];
        if (x1 !== undefined && effects[pin]) wires[pin] = addShape(this.wireGroup, "line", { x1, y1, x2, y2 });
      }
    }
    return wires;
  }

  // `followed` says which wires are shown, or is null for all. Each output has a text, and may be a winner.
  show(colourOf, followed, outputs) {
    if (this.svg.parentNode !== $("network")) $("network").replaceChildren(this.svg);
    this.scale(this.zoom ?? Math.max(LEAST_FIRST_ZOOM, this.fittingZoom));
    const strength = Math.max(0.16, Math.min(0.8, 12 / Math.sqrt(this.net.pins.length + 1)));
    this.circles.forEach((circle, node) => (circle.style.fill = css(mix(WHITE, colourOf(node), 0.75))));
    this.wires.forEach((wire, pin) => {
      const isShown = !followed || followed[pin];
      wire.style.stroke = css(isShown ? colourOf(this.net.pins[pin] >> 1) : DARK);
      wire.style.opacity = isShown ? (followed ? 1.5 : 1) * strength : strength / 5;
    });
    for (const { block, shape } of this.images) shape.setAttribute("href", blockImage(block, colourOf));
    this.outputs.forEach(({ group, text }, output) => {
      group.classList.toggle("winner", outputs[output].wins);
      text.textContent = `${shortened(this.outputNames[output])}: ${outputs[output].text}${outputs[output].wins ? " ✓" : ""}`;
    });
  }

  get fittingZoom() {
    const room = { width: $("network").clientWidth - 2, height: 0.85 * innerHeight - 4 };
    return Math.min(1.2, room.width / this.width, room.height / (TOP + this.height + 12));
  }

  scale(zoom) {
    this.zoom = Math.min(8, Math.max(0.1, zoom));
    this.svg.style.width = `${this.width * this.zoom}px`;
  }
}

function blockImage({ nodes, rows, columns }, colourOf) {
  const canvas = Object.assign(document.createElement("canvas"), { width: columns, height: rows });
  const image = new ImageData(columns, rows);
  nodes.forEach((node, index) => {
    const place = 4 * ((index % rows) * columns + Math.floor(index / rows));
    image.data.set(colourOf(node), place);
    image.data[place + 3] = 255;
  });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas.toDataURL();
}
