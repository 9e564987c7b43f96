// The model: its netlist, as docs/netlist.md describes it, and the features that its input bits stand for.
const data = JSON.parse(document.getElementById("data").textContent);
const RISES = 1;
const FALLS = 2;
const MISSING = -1; // the level of a missing value

function unpack([kind, text]) {
  return new window[kind](Uint8Array.from(atob(text), (character) => character.charCodeAt(0)).buffer);
}

const range = (count) => Array.from({ length: count }, (_, i) => i);
const greatest = (values, least = -Infinity) => values.reduce((a, b) => Math.max(a, b), least);

// Node 0 is the constant, the inputs follow, and then the cells. A signal is 2 * node + inverted.
class Net {
  constructor({ arrays, ...facts }) {
    Object.assign(this, facts);
    for (const [name, packed] of Object.entries(arrays)) this[name] = unpack(packed);
    this.first = 1 + this.inputs;
    this.cells = this.kinds.length;
    this.nodes = this.first + this.cells;
    this.units = this.cells - this.outputs;
  }

  run(x) {
    const { starts, pins, weights, kinds, constants, tables, first, cells } = this;
    const values = new Uint8Array(this.nodes);
    const totals = new Float64Array(cells);
    values.set(x, 1);
    for (let cell = 0; cell < cells; cell++) {
      const start = starts[cell];
      const isSum = kinds[cell];
      let total = constants[cell];
      for (let pin = start; pin < starts[cell + 1]; pin++) {
        total += (values[pins[pin] >> 1] ^ (pins[pin] & 1)) * (isSum ? weights[pin] : 1 << (pin - start));
      }
      totals[cell] = total;
      values[first + cell] = isSum ? +(total >= 0) : (tables[2 * cell + (total >> 5)] >>> (total & 31)) & 1;
    }
    const scores = Array.from(totals.subarray(this.units));
    return { values, totals, scores, label: this.labelOf(scores) };
  }

  labelOf(scores) {
    if (this.cut) return scores[0] >= this.cut[0] ? this.cut[1] : 1 - this.cut[1];
    if (this.outputs === 1) return scores[0];
    const ranks = this.ranks ? scores.map((score, k) => this.ranks[k][score - this.lowest]) : scores;
    return ranks.indexOf(greatest(ranks));
  }

  real(score, output) {
    return score * (this.scale[output] ?? this.scale[0]) + (this.offset[output] ?? this.offset[0]);
  }

  // For an output that is a bit: a number that is above 0 if it is set, and says how firmly.
  margin({ totals, scores }, output) {
    const start = this.starts[this.units + output];
    const read = (this.pins[start] >> 1) - this.first;
    const isNeuron = this.starts[this.units + output + 1] === start + 1 && this.kinds[read];
    return (scores[output] - 0.5) * (isNeuron ? Math.abs(2 * totals[read] + 1) : 1);
  }

  // FanIn on one row: the weighted paths from the votes of these outputs to each node.
  trace(values, outputs, bothWays) {
    const paths = new Float64Array(this.nodes);
    const followed = new Uint8Array(this.pins.length);
    for (const output of outputs) paths[this.first + this.units + output] = 1;
    for (let cell = this.cells - 1; cell >= 0; cell--) {
      const count = Math.min(paths[this.first + cell], 1e100);
      const isOutput = cell >= this.units;
      const value = isOutput ? 1 : values[this.first + cell];
      for (let pin = this.starts[cell]; count && pin < this.starts[cell + 1]; pin++) {
        const node = this.pins[pin] >> 1;
        const needed = isOutput && bothWays ? RISES | FALLS : values[node] === value ? RISES : FALLS;
        if (this.effects[pin] & needed) {
          paths[node] += count * Math.max(1, Math.abs(this.weights[pin]));
          followed[pin] = 1;
        }
      }
    }
    return { paths, followed };
  }
}

const net = new Net(data.net);
const codes = unpack(data.codes);
const risingBits = unpack(data.risingBits);
const features = data.features.map((feature) => ({ ...feature, ...data.levels[feature.levels] }));

// A row is its bits `x`, and for each feature its level and its number. A move gives one feature a new level and number.
function moved(row, moves) {
  const result = { x: [...row.x], levels: [...row.levels], numbers: [...row.numbers] };
  for (const move of moves) {
    setBits(result.x, move);
    result.levels[move.feature] = move.level;
    result.numbers[move.feature] = move.number;
  }
  return result;
}

function setBits(x, { feature, level }) {
  const start = level === MISSING ? codes.length - net.inputs : level * net.inputs;
  for (const bit of features[feature].bits) x[bit] = codes[start + bit];
  return x;
}

const moveTo = (feature, level) => ({ feature, level, number: features[feature].values[level] ?? null });
const numberText = (number) => String(Number(number.toPrecision(6)));
const classText = (label) => data.classNames[label] ?? String(label);

function valueText(feature, number) {
  return number === null ? "missing" : features[feature].categories[number] ?? String(number);
}

function answerText({ scores, label }) {
  if (data.kind === "bits") return scores.map((bit, k) => `${data.outputNames[k]} = ${bit}`).join(", ");
  return data.kind === "number" ? numberText(net.real(label, 0)) : classText(label);
}

const sameAnswer = (a, b) => (data.kind === "bits" ? a.scores.every((bit, k) => bit === b.scores[k]) : a.label === b.label);

// The outputs that are traced for a class, or with none for the answer itself.
function outputsOf(result, chosen = null) {
  if (net.outputs === 1) return [0];
  if (chosen !== null) return [chosen];
  return data.kind === "bits" ? range(net.outputs) : [result.label];
}

// How much of the trace of these outputs starts at each feature, and whether more of that needs it high or low.
function evidence(result, outputs) {
  const { paths } = net.trace(result.values, outputs, data.bothWays);
  const totals = (weightOf) => features.map(({ bits }) => bits.reduce((sum, bit) => sum + weightOf(bit) * paths[1 + bit], 0));
  return { strengths: totals(() => 1), leanings: totals((bit) => risingBits[bit] * (2 * result.values[1 + bit] - 1)) };
}
