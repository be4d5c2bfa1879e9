// Markup comes only from the server's escaping templates; all else is set as text.

import { BoxEditor } from "./box-editor.js";

const PAUSE_MS = 90;
const PROMPTS = { verify: "Type a sentence to check", find: "Type a phrase to look for", ask: "Type a question" };
const UNLEARNED = {
  verify: "This model learned from no true or false sentences, so it has no verdicts.",
  find: "This model learned only from questions, so it has no referents.",
};
const MOST_UNDOS = 200;
const WORDS_SHOWN_AT_ONCE = 60;
// The server takes 32 MiB, and a file grows by a third on its way.
const MOST_MEGABYTES = 25;
const NO_BOXES = "Can't tell: this picture has no boxes, so the model sees nothing in it. Draw a box round each thing.";
const BOX_SOURCES = { given: "Boxes were given.", proposed: "Boxes were proposed.", detected: "Boxes were detected." };

const $ = (id) => document.getElementById(id);
const radio = (question) => document.querySelector(`[name=question][value=${question}]`);
const question = () => document.querySelector("[name=question]:checked").value;

let health;
let current = null; // The scene's reply, with its `number` or `upload`, its `editor` and whether it is `edited`.
let lastNumber = -1;
const past = []; // What Undo goes back to: scenes with their boxes as they were.
// Each request takes a ticket, and only the holder of the newest may change the page.
let sceneTicket = 0;
let answerTicket = 0;
let pause;

async function call(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`${path}?html=true`, body ? post : {}).catch(() => {
    throw new Error("The server does not answer. Is it still running?");
  });
  if (response.ok) return response.json();
  const problem = await response.json().catch(() => ({ detail: `The server failed (${response.status}).` }));
  throw Object.assign(new Error(problem.detail), { status: response.status });
}

function element(tag, className, textContent) {
  return Object.assign(document.createElement(tag), { className, textContent });
}

async function openScene(fetchScene) {
  const ticket = ++sceneTicket;
  try {
    const scene = await fetchScene();
    if (ticket !== sceneTicket) return;
    if (current?.upload || current?.edited) remember();
    showScene(scene);
  } catch (error) {
    if (ticket !== sceneTicket) return;
    Object.assign($("scene-problem"), { textContent: error.message, hidden: false });
    // The last verdict would pass for the answer about the scene that failed to open.
    answerTicket++;
    const stays = " The earlier one is still here: type to ask about it.";
    showMessage("gl-empty", `The scene did not open, so there is no answer.${current ? stays : ""}`);
  }
}

function pick(number) {
  return openScene(async () => {
    if (!Number.isInteger(number) || number < 0 || number >= health.scenes) {
      throw new Error(`There is no such scene. Give a whole number from 0 to ${health.scenes - 1}.`);
    }
    $("number").value = lastNumber = number;
    return { ...(await call(`scenes/${number}`)), number };
  });
}

function remember() {
  const regions = current.editor && { boxes: current.editor.boxes, parents: current.editor.parents, names: current.editor.names };
  past.push({ scene: current, regions, edited: current.edited });
  if (past.length > MOST_UNDOS) past.shift();
  showHistory();
}

function undo() {
  if (!past.length) return;
  const { scene, regions, edited } = past.pop();
  sceneTicket++;
  showScene(Object.assign(scene, { edited }), regions);
}

function bringBack() {
  const [kept] = past.splice(past.findLastIndex(({ scene }) => scene !== current), 1);
  if (current.upload || current.edited) remember();
  past.push(kept);
  undo();
}

function showHistory() {
  const aside = past.findLast(({ scene }) => scene !== current)?.scene;
  $("undo").disabled = !past.length;
  $("set-aside").hidden = !aside;
  $("set-aside-text").textContent = `Your ${aside?.upload ? "upload" : `edit of scene ${aside?.number}`} is set aside.`;
}

function dataUrl(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

async function sceneFrom(files) {
  if (files.reduce((sum, file) => sum + file.size, 0) > MOST_MEGABYTES * 1e6) {
    throw new Error(`An upload may have at most ${MOST_MEGABYTES} MB. Save it at a smaller size.`);
  }
  if (health.input_kind === "images") return { images: await Promise.all(files.map(dataUrl)) };
  if (health.input_kind === "image") return { image: await dataUrl(files[0]) };
  const scene = await new Response(files[0]).json().catch(() => null);
  if (!scene?.objects) throw new Error("This model reads objects. Upload a .json scene that has `objects`.");
  return { objects: scene.objects, parents: scene.parents };
}

function upload(files) {
  if (!files.length) return;
  openScene(async () => {
    try {
      const body = await sceneFrom(files);
      return { ...(await call("scenes", body)), upload: body };
    } catch (error) {
      const names = (health.input_kind === "images" ? files : [files[0]]).map((file) => file.name);
      // The server's remedy is for programs, which encode the file themselves.
      const cause = error.message.startsWith("cannot read the picture")
        ? `${names.length > 1 ? "One of these" : "This"} is not a picture, or it is damaged. Choose a PNG, JPEG, WebP, GIF, BMP, TIFF, AVIF or HEIC file.`
        : error.message;
      throw new Error(`${names.join(", ")}: ${cause}`);
    }
  });
}

function showScene(scene, regions) {
  current = scene;
  showRegions(scene, regions);
  lastNumber = scene.number ?? lastNumber;
  showHistory();
  $("suggestions").hidden = !scene.sentences.length;
  $("sentences").replaceChildren(...scene.sentences.map(suggestion));
  askSoon();
}

function showRegions(scene, regions) {
  $("stage").innerHTML = scene.html;
  regions ??= { boxes: scene.boxes ?? [], names: scene.names, parents: JSON.parse($("stage").querySelector("data")?.value ?? null) };
  $("editing").hidden = !scene.size;
  showSelection(null);
  $("box-source").textContent = scene.edited ? "Boxes were edited." : regions.boxes.length ? BOX_SOURCES[scene.box_source] : "No boxes yet.";
  if (scene.size) {
    scene.editor = new BoxEditor($("stage").querySelector(".gl-picture"), scene.size, regions, {
      beforeChange: remember,
      onDrawing: (isOn) => $("draw").setAttribute("aria-pressed", isOn),
      onSelect: showSelection,
      onRename: () => health.reads_names && $("name").select(),
      onChange: () => {
        scene.edited = true;
        $("box-source").textContent = "Boxes were edited.";
        askSoon();
      },
    });
  }
}

function showSelection(box) {
  $("delete").disabled = $("name").disabled = !box;
  $("name").value = box?.name ?? "";
  $("name").placeholder = box ? "What is in this box?" : "Select a box to name it";
  const used = new Set(current.editor?.names.filter(Boolean));
  $("names-used").replaceChildren(...[...used].map((name) => new Option(name)));
}

function suggestion(sentence) {
  const button = Object.assign(element("button", "", sentence.text), { dir: "auto" });
  button.addEventListener("click", () => {
    $("text").value = sentence.text;
    if (health.questions.includes(sentence.question)) radio(sentence.question).checked = true;
    askSoon();
  });
  return button;
}

function askSoon() {
  const ticket = ++answerTicket;
  $("scene-problem").hidden = true;
  $("number").value = current?.number ?? "";
  $("text").placeholder = PROMPTS[question()];
  $("answer").setAttribute("aria-busy", "true");
  clearTimeout(pause);
  pause = setTimeout(() => ask(ticket), PAUSE_MS);
}

async function ask(ticket) {
  const [scene, text, route] = [current, $("text").value, question()];
  if (!scene) return showMessage("gl-empty", `Upload ${health.input_kind === "objects" ? "a scene" : "a picture"} to begin.`);
  if (!text.trim()) return showMessage("gl-empty", `${PROMPTS[route]}, and the reasons appear here.`);
  // Only the data can say that a picture is empty, and a detector may yet find what the text names.
  const canBeEmpty = !scene.edited && (scene.box_source === "given" || (scene.box_source === "detected" && health.reads_names));
  if (scene.editor?.boxes.length === 0 && !canBeEmpty) return showMessage("notice", NO_BOXES);
  const { boxes, parents } = scene.edited ? scene.editor : {};
  const names = health.reads_names && scene.edited ? scene.editor.names : undefined;
  const send = () => call(route, { scene: scene.scene, text, boxes, parents, names });
  try {
    const answer = await send().catch((error) => {
      // The scene has left the server's cache.
      if (error.status === 404 && scene.upload) return call("scenes", scene.upload).then(send);
      throw error;
    });
    if (ticket === answerTicket) showAnswer(answer);
  } catch (error) {
    if (ticket === answerTicket) showMessage("problem", error.message);
  }
}

function showMessage(className, message) {
  $("answer").replaceChildren(element("div", className, message));
  $("answer").setAttribute("aria-busy", "false");
  $("verdict").textContent = "";
  if (current?.editor) current.editor.mark();
  else if (current) $("stage").innerHTML = current.html;
}

function showAnswer(answer) {
  const opened = [...document.querySelectorAll("[open] > summary")].map((summary) => summary.textContent);
  $("answer").innerHTML = answer.html;
  $("answer").setAttribute("aria-busy", "false");
  for (const summary of $("answer").querySelectorAll("summary")) {
    summary.parentElement.open = opened.includes(summary.textContent);
  }
  const headline = $("answer").querySelector(".gl-headline");
  $("verdict").className = headline.classList[1];
  $("verdict").textContent = [...headline.querySelectorAll(".gl-mark, strong")].map((part) => part.textContent).join(" ");

  const figure = $("answer").querySelector(".gl-scene");
  figure?.remove();
  if (figure) $("stage").replaceChildren(...figure.children);
  if (!current.edited && answer.box_source === "detected" && String(answer.boxes) !== String(current.editor.boxes)) {
    showRegions(current, { boxes: answer.boxes, names: health.reads_names ? answer.names : null });
  }
  current.editor?.mark(JSON.parse($("answer").querySelector(".gl-card").dataset.regions));
}

function listen() {
  document.querySelector(".ask").addEventListener("input", askSoon);
  $("previous").addEventListener("click", () => pick((lastNumber > 0 ? lastNumber : health.scenes) - 1));
  $("next").addEventListener("click", () => pick((lastNumber + 1) % health.scenes));
  $("number").addEventListener("change", () => pick($("number").valueAsNumber));
  $("undo").addEventListener("click", undo);
  $("bring-back").addEventListener("click", bringBack);
  $("draw").addEventListener("click", () => (current.editor.drawing = !current.editor.drawing));
  document.addEventListener("keydown", (event) => {
    const isUndo = (event.ctrlKey || event.metaKey) && !event.shiftKey && event.key === "z";
    if (!isUndo || event.target.matches("#text, #number, #name")) return;
    event.preventDefault();
    undo();
  });
  window.addEventListener("beforeunload", (event) => {
    if (current?.edited || past.some(({ edited }) => edited)) event.preventDefault();
  });
  $("add").addEventListener("click", () => current.editor.add());
  $("delete").addEventListener("click", () => current.editor.deleteSelected());
  $("name").addEventListener("input", () => current.editor.nameSelected($("name").value));
  $("name").addEventListener("keydown", (event) => event.key === "Enter" && !event.isComposing && current.editor.focusSelected());
  $("upload").addEventListener("click", () => $("file").click());
  $("file").addEventListener("change", () => {
    upload([...$("file").files]);
    $("file").value = "";
  });
  for (const name of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dropping", name === "dragover");
      if (name === "drop") upload([...event.dataTransfer.files]);
    });
  }
}

async function start() {
  health = await call("health");
  // Names go on a picture's boxes, whatever such a model was trained from.
  if (health.reads_names) health.input_kind = "image";
  $("naming").hidden = !health.reads_names;
  $("model").textContent = `${health.model} · ${health.words.length.toLocaleString("en")} words`;
  const isWord = (word) => /^\p{L}/u.test(word);
  const words = health.words.toSorted().sort((a, b) => isWord(b) - isWord(a));
  $("open-words").hidden = !health.reads_names;
  $("words").append(...words.flatMap((word) => [element("bdi", "", word), " "]));
  $("vocabulary").open = health.words.length <= WORDS_SHOWN_AT_ONCE;
  $("examples").hidden = !health.utterances.length;
  $("utterances").append(...health.utterances.map((text) => suggestion({ text, question: "ask" })));
  radio("ask").parentElement.hidden = !health.questions.includes("ask");
  $("file").accept = health.input_kind === "objects" ? ".json" : "image/*,.heic,.heif";
  $("file").multiple = health.input_kind === "images";
  $("picker").hidden = !health.scenes;
  $("count").textContent = `${health.scenes.toLocaleString("en")} ${health.scenes === 1 ? "scene" : "scenes"}`;
  for (const name of Object.keys(UNLEARNED).filter((name) => !health.questions.includes(name))) {
    radio(name).disabled = true;
    radio(name).parentElement.title = UNLEARNED[name];
  }
  // Ask also takes a statement or a phrase, so a newcomer cannot go wrong with it.
  radio(health.questions.includes("ask") ? "ask" : health.questions[0]).checked = true;
  listen();
  if (health.scenes) await pick(0);
  else askSoon();
  if (!$("text").value) $("sentences").firstChild?.click();
}

start().catch((error) => showMessage("problem", error.message));
