// The netlist, as docs/netlist.md describes it: node 0 is the constant, and a signal is 2 * node + inverted.
const data = JSON.parse(document.getElementById("data").textContent);
const net = Object.fromEntries(Object.entries(data.arrays).map(([name, [kind, text]]) =>
  [name, new window[kind](Uint8Array.from(atob(text), (character) => character.charCodeAt(0)).buffer)]));
const first = 1 + data.inputs, cells = net.kinds.length, nodes = first + cells, units = cells - data.outputs;
const RISES = 1, FALLS = 2;

function run(x) {
  const values = new Uint8Array(nodes), scores = [];
  values.set(x, 1);
  for (let cell = 0; cell < cells; cell++) {
    const start = net.starts[cell], isSum = net.kinds[cell];
    let total = net.constants[cell];
    for (let pin = start; pin < net.starts[cell + 1]; pin++) {
      if (values[net.pins[pin] >> 1] ^ (net.pins[pin] & 1)) total += isSum ? net.weights[pin] : 1 << (pin - start);
    }
    if (cell >= units) scores.push(total);
    else values[first + cell] = isSum ? total >= 0 : (net.tables[2 * cell + (total >> 5)] >>> (total & 31)) & 1;
  }
  if (data.cut) return { values, scores, label: scores[0] >= data.cut[0] ? data.cut[1] : 1 - data.cut[1] };
  const ranks = data.ranks ? scores.map((score, k) => data.ranks[k][score - data.lowest]) : scores;
  return { values, scores, label: data.outputs === 1 ? scores[0] : ranks.indexOf(Math.max(...ranks)) };
}

const outputOf = (label) => (data.outputs === 1 ? 0 : label);

// FanIn on one row: the weighted paths from an output's votes to each node.
function trace(values, output) {
  const paths = new Float64Array(nodes), followed = new Uint8Array(net.pins.length);
  paths[first + units + output] = 1;
  for (let cell = cells - 1; cell >= 0; cell--) {
    const count = Math.min(paths[first + cell], 1e100), value = cell >= units ? 1 : values[first + cell];
    for (let pin = net.starts[cell]; count && pin < net.starts[cell + 1]; pin++) {
      const node = net.pins[pin] >> 1;
      const needed = cell >= units && data.bothWays ? RISES | FALLS : values[node] === value ? RISES : FALLS;
      if (net.effects[pin] & needed) {
        paths[node] += count * Math.max(1, Math.abs(net.weights[pin]));
        followed[pin] = 1;
      }
    }
  }
  const marks = Array.from(paths.subarray(1, first)), most = marks.reduce((a, b) => Math.max(a, b), 1);
  return { reached: paths, followed, map: marks.map((count, i) => ((values[1 + i] ? 1 : -1) * count) / most) };
}

// All that an output depends on.
function cone(output) {
  const reached = new Uint8Array(nodes), followed = new Uint8Array(net.pins.length);
  reached[first + units + output] = 1;
  for (let cell = cells - 1; cell >= 0; cell--) {
    for (let pin = net.starts[cell]; reached[first + cell] && pin < net.starts[cell + 1]; pin++) {
      if (net.effects[pin]) reached[net.pins[pin] >> 1] = followed[pin] = 1;
    }
  }
  return { reached, followed };
}
