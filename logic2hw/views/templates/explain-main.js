// The page itself. All that it shows is drawn from `state`: the chosen row with its edits, the class and the view.
const state = { sample: data.samples[0], row: null, result: null, found: null, chosen: null, view: "trace", drawing: null };
const ZOOM_STEP = 1.4;
const MOST_SAID = 12;
const hasChoice = net.outputs > 1;
const showInputs = (data.grid ? addImage : addFields)((moves) => setRow(moved(state.row, moves)));
const figures = range(3).map(() => add($("maps"), "figure"));
const drawings = new Map();

const isEdited = () => state.row.numbers.some((number, feature) => number !== state.sample.numbers[feature]);
const shownClass = () => state.chosen ?? state.result.label;

function outputStates({ scores, label }) {
  if (net.outputs === 1) return [{ text: data.kind === "number" ? answerText({ label }) : String(scores[0]), wins: false }];
  return scores.map((score, output) => ({
    text: net.ranks ? numberText(net.real(score, output)) : String(score),
    wins: data.kind === "bits" ? score === 1 : output === label,
  }));
}

function votesHelp() {
  if (data.kind === "bits") return "Each output is a bit of its own. Those that are 1 are yellow and ticked.";
  if (data.kind === "number") return "The answer is a number, in the units that the model was trained on.";
  if (net.outputs === 1) return `The model has one output, which decides between ${classText(0)} and ${classText(1)}.`;
  return "Each class gets a score. The highest, yellow and ticked, is the answer; of equal scores, the first.";
}

function showAnswer() {
  const { sample, result } = state;
  const answer = answerText(result);
  $("answer").textContent = answer;
  if (isEdited()) $("label").textContent = `You have edited row ${sample.row}, whose own answer is ${answerText(net.run(sample.x))}.`;
  else if (sample.label === null) $("label").textContent = "";
  else $("label").textContent = `This row is labelled ${sample.label}, so the model is ${sample.label === answer ? "right" : "wrong"}.`;
  $("votes").replaceChildren();
  if (!hasChoice) return;
  const sizes = result.scores.map((score, output) => (net.ranks ? net.real(score, output) : score));
  const least = Math.min(0, ...sizes);
  const span = Math.max(...sizes) - least || 1;
  outputStates(result).forEach(({ text, wins }, output) => {
    const className = wins ? "winner" : "dark";
    add($("votes"), "span", { className, textContent: data.outputNames[output] + (wins ? " ✓" : "") });
    add($("votes"), "i", { className }).style.width = `${(100 * (sizes[output] - least)) / span}%`;
    add($("votes"), "b", { textContent: text });
  });
}

function counterfactualText({ moves }) {
  if (!moves.length) return "No change was found that alters the answer.";
  if (!isEdited()) return sentence(state.sample.counterfactual);
  const said = moves.slice(0, MOST_SAID).map(({ feature, number }) =>
    `${features[feature].name} from ${valueText(feature, state.row.numbers[feature])} to ${valueText(feature, number)}`);
  if (moves.length > MOST_SAID) said.push(`${moves.length - MOST_SAID} more`);
  return `Changing ${new Intl.ListFormat("en").format(said)} gives the answer ${answerText(net.run(moved(state.row, moves).x))}.`;
}

function showCounterfactual() {
  const { found, sample } = state;
  $("counterfactual").textContent = found ? counterfactualText(found) : "Searching…";
  $("apply").disabled = !found?.moves.length;
  $("race").disabled = !found;
  const claim = sample.certificate && sentence(sample.certificate.replace("by SAT", "by a SAT solver, which rules out every case"));
  const unproved = found?.moves.length === 1 ? "" : "Fewer changes may do: a proof is made only for the rows as they are in the data.";
  $("certificate").textContent = isEdited() ? unproved : claim ?? "";
}

function showMaps() {
  const { row, result, found, chosen } = state;
  const ofRow = { levels: row.levels, nameOf: (feature) => `${features[feature].name} = ${valueText(feature, row.numbers[feature])}` };
  const subject = chosen === null ? answerText(result) : data.outputNames[chosen];
  drawMap(figures[0], {
    ...ofRow,
    title: `Evidence for ${subject}`,
    help: "The inputs of this row that hold up that result, found by following the wires back from it. The stronger, the more paths.",
    ...evidence(result, outputsOf(result, chosen)),
  });
  drawMap(figures[1], {
    ...ofRow,
    title: "Most sensitive to",
    help: found ? "How much each input could weaken the answer if it alone were changed." : "Searching…",
    strengths: found && features.map((_, feature) => Math.max(0, found.singles[feature]?.effect ?? 0)),
    leanings: found && row.levels.map((level, feature) => level - (found.singles[feature]?.move.level ?? level)),
  });
  const ofClass = data.kind === "bits" && chosen === null ? null : data.classMaps[shownClass()];
  const { title, values, texts } = ofClass ?? data.classMaps.all;
  drawMap(figures[2], {
    title: `${title}, in general`,
    help: `The same evidence over all ${ofClass ? "such rows" : "rows"} of your data, to compare this row with.`,
    strengths: values.map(Math.abs),
    leanings: values,
    nameOf: (feature) => texts[feature],
  });
}

function drawingOf(key, create) {
  if (!drawings.has(key)) drawings.set(key, create());
  return (state.drawing = drawings.get(key));
}

function showKey(entries) {
  $("network-key").replaceChildren();
  for (const [className, textContent] of Object.entries(entries)) add($("network-key"), "span", { className, textContent });
}

const signalColours = ({ values }) => (node) => (values[node] ? LIT : DARK);
const countIn = (values, from, to) => values.subarray(from, to).filter(Boolean).length.toLocaleString("en");

function showMiniNet() {
  const name = data.outputNames[shownClass()];
  const mini = data.miniNets[shownClass()];
  const purpose = "A MiniNet is a separate, much smaller detector for one class, fitted to your data. It does not give the answer above.";
  if (!mini) {
    $("status").textContent = `${purpose} This page has none for ${name}: "logic2hw prune --class" fits one.`;
    $("network").replaceChildren();
    return showKey({});
  }
  const drawing = drawingOf(shownClass(), () => new Drawing(new Net(mini.net), [`Is it ${name}`]));
  const result = drawing.net.run(state.row.x);
  const verdict = result.label ? "yes" : "no";
  const percent = (share) => `${(100 * share).toFixed(1)}%`;
  drawing.show(signalColours(result), null, [{ text: verdict, wins: Boolean(result.label) }]);
  $("status").textContent = `${purpose} Is it ${name}? It says ${verdict}. It has ${counted(drawing.net.units, "unit")} for the model's ` +
    `${net.units.toLocaleString("en")}. On ${counted(mini.rows, "row")} that it was not fitted to, it is right on ${percent(mini.accuracy)}, ` +
    `and finds ${percent(mini.recall)} of that class.`;
  showKey({ lit: "on", dark: "off", winner: "yes" });
}

function showNetwork() {
  for (const button of document.querySelectorAll(".view")) button.setAttribute("aria-pressed", button.id === state.view);
  if (state.view === "mini") return showMiniNet();
  const { result, chosen } = state;
  const drawing = drawingOf("model", () => new Drawing(net, data.outputNames));
  const units = `of ${net.units.toLocaleString("en")} gates and neurons`;
  const winner = hasChoice ? { winner: data.kind === "bits" ? "an output that is 1" : "the answer" } : {};
  if (state.view === "signals") {
    drawing.show(signalColours(result), null, outputStates(result));
    $("status").textContent = `Signals shows the whole model at work on this row: ${countIn(result.values, net.first, net.first + net.units)} ${units} are on.`;
    return showKey({ lit: "on", dark: "off", ...winner });
  }
  const { paths, followed } = net.trace(result.values, outputsOf(result, chosen), data.bothWays);
  drawing.show((node) => (!paths[node] ? FADED : result.values[node] ? HIGH : LOW), followed, outputStates(result));
  $("status").textContent = `Trace shows what holds up ${chosen === null ? "the answer" : `the score of ${data.outputNames[chosen]}`}: ` +
    `${countIn(paths, net.first, net.first + net.units)} ${units}, and ${countIn(paths, 1, net.first)} of ${counted(net.inputs, "input bit")}.`;
  showKey({ high: "matters by being on", low: "matters by being off", faded: "plays no part", ...winner });
}

function showFindings() {
  showInputs(state.row, state.sample, state.found?.moves ?? []);
  showCounterfactual();
  showMaps();
}

async function setRow(row) {
  Object.assign(state, { row, result: net.run(row.x), found: null });
  stopRace();
  $("reset").disabled = !isEdited();
  showAnswer();
  showFindings();
  showNetwork();
  const found = await search(row, isEdited() ? null : state.sample.moves, () => state.row === row);
  if (state.row !== row) return;
  state.found = found;
  showFindings();
}

// A browser may bring back old values of the controls, as after Back.
function restoreControls() {
  $("sample").selectedIndex = data.samples.indexOf(state.sample);
  $("class").value = state.chosen ?? "";
  showFindings();
}

for (const { row, label, x } of data.samples) {
  const mistake = label === null || label === answerText(net.run(x)) ? "" : " (the model is wrong)";
  add($("sample"), "option", { textContent: label === null ? row : `${row}: labelled ${label}${mistake}` });
}
add($("class"), "option", { value: "", textContent: "the answer" });
data.outputNames.forEach((name, output) => add($("class"), "option", { value: output, textContent: name }));
$("choice").hidden = !hasChoice;
$("mini").hidden = !Object.keys(data.miniNets).length;
$("other-key").hidden = !features.some(({ categories, hasGaps }) => categories.length || hasGaps);
$("votes-help").textContent = votesHelp();

$("sample").onchange = () => {
  state.sample = data.samples[$("sample").selectedIndex];
  setRow(moved(state.sample, []));
};
$("class").onchange = () => {
  state.chosen = $("class").value === "" ? null : Number($("class").value);
  showMaps();
  showNetwork();
};
for (const button of document.querySelectorAll(".view")) {
  button.onclick = () => {
    state.view = button.id;
    showNetwork();
  };
}
$("reset").onclick = () => setRow(moved(state.sample, []));
$("apply").onclick = () => setRow(moved(state.row, state.found.moves));
$("race").onclick = () => startRace(state.row, state.found);
$("zoom-in").onclick = () => state.drawing.scale(state.drawing.zoom * ZOOM_STEP);
$("zoom-out").onclick = () => state.drawing.scale(state.drawing.zoom / ZOOM_STEP);
$("zoom-fit").onclick = () => state.drawing.scale(state.drawing.fittingZoom);
addEventListener("pageshow", () => setTimeout(restoreControls));

if (hasChoice) state.chosen = data.askedClass;
setRow(moved(state.sample, []));
restoreControls();
