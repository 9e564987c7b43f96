// The inputs: a named control for each feature, or an image to draw on. Each returns a function that shows a row.
const IMAGE_PIXELS = 320;
const CURSOR = "#1a66d2";
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function addMenu(field, feature, edit) {
  const { categories, hasGaps } = features[feature];
  const menu = add(field, "select", { id: `input-${feature}`, autocomplete: "off" });
  categories.forEach((name, level) => add(menu, "option", { value: level, textContent: name }));
  if (hasGaps) add(menu, "option", { value: MISSING, textContent: "(missing)" });
  menu.onchange = () => edit([moveTo(feature, Number(menu.value))]);
  return (level) => (menu.value = level);
}

function addCheckbox(field, feature, edit) {
  const box = add(field, "input", { id: `input-${feature}`, type: "checkbox", autocomplete: "off" });
  const text = add(field, "span");
  box.onchange = () => edit([moveTo(feature, Number(box.checked))]);
  return (level, number) => {
    box.checked = level === 1;
    text.textContent = valueText(feature, number);
  };
}

// The move for a number that was typed, or null if the feature cannot hold it.
function typedMove(feature, box) {
  const { highs, hasHigh, isWhole, hasGaps } = features[feature];
  if (box.value === "") return hasGaps && !box.validity.badInput ? moveTo(feature, MISSING) : null;
  const number = isWhole ? Math.round(box.valueAsNumber) : box.valueAsNumber;
  return { feature, number, level: highs.filter((high) => (hasHigh ? number > high : number >= high)).length };
}

function addSlider(field, feature, edit) {
  const { name, values, highs, hasGaps, isWhole } = features[feature];
  const slider = add(field, "input", { id: `input-${feature}`, type: "range", max: values.length - 1, autocomplete: "off" });
  slider.oninput = () => edit([moveTo(feature, slider.valueAsNumber)]);
  const box = highs ? add(field, "input", { type: "number", step: isWhole ? 1 : "any", ariaLabel: `${name}, as a number` }) : add(field, "output");
  Object.assign(box, { autocomplete: "off", placeholder: hasGaps ? "missing" : "" });
  box.onchange = () => edit([typedMove(feature, box)].filter(Boolean));
  return (level, number) => {
    slider.value = level === MISSING ? values.length >> 1 : level;
    slider.style.opacity = number === null ? 0.4 : 1;
    slider.ariaValueText = valueText(feature, number);
    box.value = number ?? "";
  };
}

function addFields(edit) {
  $("inputs").className = "fields";
  const fields = features.map(({ name, categories, values, highs, hasGaps }, feature) => {
    const field = add($("inputs"), "div", { className: "field" });
    add(field, "label", { htmlFor: `input-${feature}`, textContent: name });
    const isSwitch = values.length === 2 && !highs && !hasGaps;
    return { field, show: (categories.length ? addMenu : isSwitch ? addCheckbox : addSlider)(field, feature, edit) };
  });
  return (row, original) => fields.forEach(({ field, show }, feature) => {
    show(row.levels[feature], row.numbers[feature]);
    field.classList.toggle("edited", row.numbers[feature] !== original.numbers[feature]);
  });
}

// Every cell on the line between two, so that a fast drag leaves no gaps.
function cellsBetween([x0, y0], [x1, y1]) {
  const steps = Math.max(Math.abs(x1 - x0), Math.abs(y1 - y0), 1);
  return range(steps + 1).map((step) => [Math.round(x0 + ((x1 - x0) * step) / steps), Math.round(y0 + ((y1 - y0) * step) / steps)]);
}

function addImage(edit) {
  const canvas = add($("inputs"), "canvas", { tabIndex: 0, role: "application", ariaLabel: "The input image" });
  const featureAt = ([x, y]) => data.grid[y]?.[x];
  let shown = null;
  let cursor = [0, 0];
  let penIsDown = false;
  let penIsHigh = true;

  function paint() {
    const rings = ringsOf(shown.moves);
    const feature = featureAt(cursor);
    if (feature !== undefined) {
      if (canvas.matches(":focus-visible")) rings.set(feature, CURSOR);
      $("pixel").textContent = `${features[feature].name} is ${valueText(feature, shown.row.numbers[feature])}.`;
    }
    paintImage(canvas, IMAGE_PIXELS, shadesOf(shown.row), rings);
  }

  function draw(cells) {
    const touched = cells.map(featureAt).filter((feature) => feature !== undefined);
    const moves = touched.map((feature) => moveTo(feature, penIsHigh ? features[feature].values.length - 1 : 0));
    if (moves.some(({ feature, level }) => shown.row.levels[feature] !== level)) edit(moves);
  }

  function toggle() {
    const feature = featureAt(cursor);
    if (feature === undefined) return;
    penIsHigh = sideOf(feature, shown.row.levels[feature]) === "low";
    draw([cursor]);
  }

  function cellOf(event) {
    const box = canvas.getBoundingClientRect();
    const x = ((event.clientX - box.left) / box.width) * data.grid[0].length;
    const y = ((event.clientY - box.top) / box.height) * data.grid.length;
    return [Math.floor(x), Math.floor(y)];
  }

  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    penIsDown = true;
    cursor = cellOf(event);
    toggle();
  };
  canvas.onpointermove = (event) => {
    const from = cursor;
    cursor = cellOf(event);
    if (penIsDown) draw(cellsBetween(from, cursor));
    paint();
  };
  canvas.onlostpointercapture = () => (penIsDown = false);
  canvas.onfocus = canvas.onblur = () => {
    if (featureAt(cursor) === undefined) cursor = [0, 0];
    paint();
  };
  canvas.onkeydown = (event) => {
    if (event.key in ARROWS) {
      const next = cursor.map((place, axis) => place + ARROWS[event.key][axis]);
      if (featureAt(next) !== undefined) cursor = next;
      paint();
    } else if (event.key === " " || event.key === "Enter") {
      toggle();
    } else {
      return;
    }
    event.preventDefault();
  };
  $("image-help").hidden = false;
  $("clear").onclick = () => edit(range(features.length).map((feature) => moveTo(feature, 0)));
  return (row, original, moves) => {
    shown = { row, moves };
    paint();
  };
}
