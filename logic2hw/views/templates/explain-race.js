// The race: each lane changes features in its own order, each to its most telling value, until the answer changes.
const RACE_MS = 120;
const LANE_PIXELS = 140;
const MOST_LISTED = 12;
let raceTimer = 0;

function stopRace() {
  clearInterval(raceTimer);
  $("lanes").replaceChildren();
}

function startRace(row, { singles, moves }) {
  stopRace();
  const start = net.run(row.x);
  const { strengths } = evidence(start, outputsOf(start));
  const movable = range(features.length).filter((feature) => singles[feature]);
  const lots = features.map(Math.random);
  const inOrder = (keys) => movable.filter((feature) => keys[feature]).sort((a, b) => keys[b] - keys[a]).map((feature) => singles[feature].move);
  const orders = { "Our search": moves, "By evidence": inOrder(strengths), "At random": inOrder(lots) };
  let lanes = Object.entries(orders).map(([name, order]) => {
    const figure = add($("lanes"), "figure");
    add(figure, "h3", { textContent: name });
    return { order, taken: 0, caption: add(figure, "p"), picture: add(figure, data.grid ? "canvas" : "p", { className: "hint" }) };
  });

  function step(lane) {
    const taken = lane.order.slice(0, ++lane.taken);
    const changed = moved(row, taken);
    const result = net.run(changed.x);
    const switched = !sameAnswer(result, start);
    const isOver = switched || taken.length === lane.order.length;
    const outcome = switched ? `, now ${answerText(result)}` : isOver ? ", and the answer stayed" : "";
    lane.caption.textContent = counted(taken.length, "change") + outcome;
    lane.caption.className = isOver ? "finished" : "";
    const said = taken.slice(0, MOST_LISTED).map(({ feature, number }) => `${features[feature].name} to ${valueText(feature, number)}`);
    if (data.grid) paintImage(lane.picture, LANE_PIXELS, shadesOf(changed), ringsOf(taken));
    else lane.picture.textContent = said.join(", ") + (taken.length > MOST_LISTED ? ", …" : "");
    return !isOver;
  }

  raceTimer = setInterval(() => {
    const pace = Math.ceil((lanes[0].taken + 1) / 10);
    for (let turn = 0; turn < pace; turn++) lanes = lanes.filter(step);
    if (!lanes.length) clearInterval(raceTimer);
  }, RACE_MS);
}
