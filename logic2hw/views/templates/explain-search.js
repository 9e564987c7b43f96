// The search for few changes that alter the answer. It pauses often, and ends if the row has changed meanwhile.
const MOST_TRIED = 2048; // changes in one step
const MOST_MOVES = 64;
const SLICE_MS = 25;

function possibleMoves(row) {
  const levelsInAll = features.reduce((sum, { values }) => sum + values.length, 0);
  const most = levelsInAll <= MOST_TRIED ? Infinity : Math.max(2, Math.floor(MOST_TRIED / features.length));
  return features.flatMap(({ values }, feature) => {
    const count = Math.min(values.length, most);
    const levels = range(count).map((step) => Math.floor((step * (values.length - 1)) / Math.max(1, count - 1)));
    return levels.filter((level) => level !== row.levels[feature]).map((level) => moveTo(feature, level));
  });
}

// How firmly the answer of `start` holds in another result, against its nearest rival.
function leadOf(start) {
  const output = (result, k) => (data.fires ? net.margin(result, k) : net.real(result.scores[k], k));
  if (data.kind === "number") return (result) => -Math.abs(result.scores[0] - start.scores[0]);
  const outputs = range(net.outputs);
  if (data.kind === "bits" || net.outputs === 1) {
    const [nearest] = outputs.sort((a, b) => Math.abs(output(start, a)) - Math.abs(output(start, b)));
    const isSet = net.outputs === 1 ? start.label : start.scores[nearest];
    return (result) => (isSet ? 1 : -1) * output(result, nearest);
  }
  const [rival] = outputs.filter((k) => k !== start.label).sort((a, b) => output(start, b) - output(start, a));
  return (result) => output(result, start.label) - output(result, rival);
}

function distanceOf(row, { feature, level }) {
  const { categories, values } = features[feature];
  const own = row.levels[feature];
  return categories.length || own === MISSING ? 0.5 : Math.abs(level - own) / values.length;
}

// Gives each feature's most telling move, with its effect, and `moves` that alter the answer, unless they are `known`.
async function search(row, known, isCurrent) {
  const start = net.run(row.x);
  const lead = leadOf(start);
  const switches = (moves) => !sameAnswer(net.run(moved(row, moves).x), start);
  let pauseAt = performance.now() + SLICE_MS;

  async function ranked(x, moves) {
    const trials = [];
    for (const move of moves) {
      if (performance.now() > pauseAt) {
        await new Promise((resume) => setTimeout(resume));
        if (!isCurrent()) return [];
        pauseAt = performance.now() + SLICE_MS;
      }
      const result = net.run(setBits(x.slice(), move));
      const switched = !sameAnswer(result, start);
      trials.push({ move, switched, effect: lead(start) - lead(result), distance: distanceOf(row, move) });
    }
    return trials.sort((a, b) =>
      b.switched - a.switched || (a.switched && a.distance - b.distance) || b.effect - a.effect || a.distance - b.distance);
  }

  let trials = await ranked(row.x, possibleMoves(row));
  const singles = [];
  for (const trial of trials) {
    if (!(singles[trial.move.feature]?.effect >= trial.effect)) singles[trial.move.feature] = trial;
  }
  if (known) return { singles, moves: known };
  let moves = [];
  while (trials.length && moves.length < MOST_MOVES) {
    const [{ move, switched }] = trials;
    moves.push(move);
    if (switched) {
      for (const taken of moves) {
        const others = moves.filter((each) => each !== taken);
        if (switches(others)) moves = others;
      }
      return { singles, moves };
    }
    const free = trials.map((trial) => trial.move).filter(({ feature }) => feature !== move.feature);
    trials = await ranked(moved(row, moves).x, free);
  }
  return { singles, moves: [] };
}
