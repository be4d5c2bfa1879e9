// Boxes on a picture, drawn and changed by mouse, touch or keyboard.
// A box is [x0, y0, x1, y1] in the pixels of the original picture.

const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const SMALLEST_DRAG = 5; // In screen pixels: anything less is a click.
const VARIABLE_COLOURS = 4;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export class BoxEditor {
  #picture;
  #size;
  #beforeChange;
  #onChange;
  #onDrawing;
  #onSelect;
  #onRename;
  #items = [];
  #selected = null;
  #isHeld = false;
  #isNaming = false;

  constructor(picture, size, { boxes, parents, names }, { beforeChange, onChange, onSelect, onDrawing, onRename }) {
    this.#picture = picture;
    this.#size = size;
    this.#beforeChange = beforeChange;
    this.#onChange = onChange;
    this.#onDrawing = onDrawing;
    this.#onSelect = onSelect;
    this.#onRename = onRename;
    picture.querySelectorAll(".gl-box").forEach((element) => element.remove());
    boxes.forEach((box, index) => this.#append(box, names?.[index]));
    parents?.forEach((parent, index) => (this.#items[index].holder = this.#items[parent]));
    picture.addEventListener("pointerdown", (event) => this.#drag(event));
    picture.addEventListener("click", (event) => this.#under(event)?.element.focus({ preventScroll: true }));
    // Chromium takes a quick drag for a fling even where nothing scrolls, and then drops the next tap.
    picture.addEventListener("touchmove", (event) => this.#isHeld && event.preventDefault(), { passive: false });
    picture.addEventListener("dblclick", () => this.#selected && onRename());
    this.drawing = false;
    this.mark();
  }

  get boxes() {
    return this.#items.map((item) => item.box);
  }

  // For each box, the index of the one that holds it. Undefined if none is held.
  get parents() {
    const indices = this.#items.map(({ holder }) => this.#items.indexOf(holder));
    return indices.some((index) => index >= 0) ? indices.map((index) => (index < 0 ? null : index)) : undefined;
  }

  // For each box, its name or "".
  get names() {
    return this.#items.map((item) => item.name.trim());
  }

  // A run of typing on one box is one step for Undo.
  nameSelected(name) {
    if (!this.#selected) return;
    if (!this.#isNaming) this.#beforeChange();
    this.#isNaming = true;
    this.#selected.name = name;
    this.mark();
    this.#onChange();
  }

  focusSelected() {
    this.#selected?.element.focus({ preventScroll: true });
  }

  // While this is on, the next drag draws a box, even by a finger or inside another box.
  get drawing() {
    return this.#picture.classList.contains("drawing");
  }

  set drawing(isOn) {
    this.#picture.classList.toggle("drawing", isOn);
    this.#onDrawing(isOn);
  }

  // Shows each box's part in the explanation, and which boxes are referents.
  mark({ marks = {}, chosen: referents = [] } = {}) {
    this.#items.forEach(({ element, name }, index) => {
      const mark = marks[index];
      const label = [mark?.label, `#${index}`, name, referents.includes(index) && "★"];
      element.classList.toggle("gl-bound", mark !== undefined);
      element.classList.toggle("worded", mark?.label.length > 2);
      element.classList.toggle("named", name !== "");
      element.classList.toggle("gl-chosen", referents.includes(index));
      for (let colour = 0; colour < VARIABLE_COLOURS; colour++) {
        element.classList.toggle(`gl-v${colour}`, mark?.colour_index === colour);
      }
      element.firstChild.textContent = label.filter(Boolean).join(" ");
      element.setAttribute("aria-label", `Box ${element.firstChild.textContent}`);
    });
  }

  add() {
    const [width, height] = this.#size;
    const box = [0.4 * width, 0.4 * height, 0.6 * width, 0.6 * height];
    this.#beforeChange();
    this.#append(box.map((corner, i) => (i < 2 ? Math.floor : Math.ceil)(corner))).element.focus();
    this.#onChange();
  }

  deleteSelected() {
    if (!this.#selected) return;
    this.#beforeChange();
    this.#remove(this.#selected);
    this.mark();
    this.#onChange();
  }

  #append(box, name = "") {
    const element = document.createElement("div");
    const item = { element, box, name };
    element.className = "gl-box";
    element.tabIndex = 0;
    element.setAttribute("role", "application");
    element.setAttribute("aria-describedby", "keys");
    for (const className of ["gl-tag", "handle"]) {
      element.append(Object.assign(document.createElement("span"), { className }));
    }
    element.addEventListener("focus", () => this.#select(item));
    element.addEventListener("keydown", (event) => this.#press(item, event));
    this.#items.push(item);
    this.#picture.append(element);
    this.#place(item, box);
    this.mark();
    return item;
  }

  #remove(item) {
    this.#items = this.#items.filter((other) => other !== item);
    this.#select(null);
    item.element.remove();
  }

  #select(item) {
    this.#selected?.element.classList.remove("selected");
    item?.element.classList.add("selected");
    this.#selected = item;
    this.#isNaming = false;
    this.#onSelect(item && { name: item.name });
  }

  #place(item, box) {
    item.box = box;
    const [left, top, right, bottom] = box.map((c, i) => clamp((100 * c) / this.#size[i % 2], 0, 100));
    const place = { left, top, width: right - left, height: bottom - top };
    for (const [side, percent] of Object.entries(place)) item.element.style[side] = `${percent}%`;
    item.element.classList.toggle("gl-high", top < 8);
    item.element.classList.toggle("gl-far", left > 80);
    item.element.classList.toggle("right-half", left > 45);
  }

  #moved([x0, y0, x1, y1], dx, dy) {
    dx = clamp(dx, -x0, this.#size[0] - x1);
    dy = clamp(dy, -y0, this.#size[1] - y1);
    return [x0 + dx, y0 + dy, x1 + dx, y1 + dy];
  }

  #resized([x0, y0, x1, y1], dx, dy) {
    return [x0, y0, clamp(x1 + dx, x0 + 1, this.#size[0]), clamp(y1 + dy, y0 + 1, this.#size[1])];
  }

  #spanning(from, to) {
    const corner = [0, 1].map((i) => Math.min(from[i], to[i], this.#size[i] - 1));
    return [...corner, ...[0, 1].map((i) => Math.max(from[i], to[i], corner[i] + 1))];
  }

  #point(event) {
    const { left, top, width, height } = this.#picture.getBoundingClientRect();
    const fractions = [(event.clientX - left) / width, (event.clientY - top) / height];
    return fractions.map((fraction, i) => Math.round(clamp(fraction, 0, 1) * this.#size[i]));
  }

  #press(item, event) {
    if (event.key in STEPS) {
      const step = Math.ceil(Math.max(...this.#size) / 100);
      const [dx, dy] = STEPS[event.key].map((sign) => sign * step);
      if (!event.repeat) this.#beforeChange();
      this.#place(item, event.shiftKey ? this.#resized(item.box, dx, dy) : this.#moved(item.box, dx, dy));
      this.#onChange();
    } else if (event.key === "Delete" || event.key === "Backspace") {
      const index = this.#items.indexOf(item);
      this.deleteSelected();
      (this.#items[index] ?? this.#items.at(-1))?.element.focus();
    } else if (event.key === "Enter") {
      this.#onRename();
    } else {
      return;
    }
    event.preventDefault();
  }

  #under(event) {
    return this.#items.find(({ element }) => element.contains(event.target));
  }

  #drag(down) {
    if (!down.isPrimary || down.button !== 0) return;
    // With Shift, a new box can start inside another.
    const grabbed = !down.shiftKey && !this.drawing && this.#under(down);
    if (down.pointerType === "touch" && !this.drawing && grabbed !== this.#selected) {
      // It may be a swipe, which scrolls.
      document.activeElement?.closest(".gl-box")?.blur();
      return this.#select(null);
    }
    down.preventDefault();
    const [start, original] = [this.#point(down), grabbed?.box];
    const listening = new AbortController();
    let item = grabbed;
    let dragging = false;
    if (grabbed) grabbed.element.focus({ preventScroll: true });
    else document.activeElement?.closest(".gl-box")?.blur();
    this.#select(grabbed || null);

    const move = (event) => {
      if (!dragging) {
        if (Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) < SMALLEST_DRAG) return;
        this.#beforeChange();
        dragging = true;
      }
      const point = this.#point(event);
      const [dx, dy] = [point[0] - start[0], point[1] - start[1]];
      item ||= this.#append(this.#spanning(start, point));
      if (!grabbed) this.#place(item, this.#spanning(start, point));
      else if (down.target.matches(".handle")) this.#place(item, this.#resized(original, dx, dy));
      else this.#place(item, this.#moved(original, dx, dy));
      this.#onChange();
    };
    const finish = () => {
      listening.abort();
      this.#isHeld = false;
      if (!dragging) return;
      this.drawing = false;
      item.element.focus({ preventScroll: true });
    };
    this.#isHeld = true;
    this.#picture.setPointerCapture(down.pointerId);
    for (const [name, handler] of [["pointermove", move], ["pointerup", finish], ["pointercancel", finish]]) {
      const ofThisPointer = (event) => event.pointerId === down.pointerId && handler(event);
      this.#picture.addEventListener(name, ofThisPointer, { signal: listening.signal });
    }
  }
}
