// Markup comes only from the server's escaping templates; all else is set as text.

import { BoxEditor } from "./box-editor.js";

const PAUSE_MS = 90;
const PROMPTS = { verify: "Type a sentence to check", find: "Type a phrase to look for" };
const BOX_SOURCES = { given: "Boxes were given.", proposed: "Boxes were proposed.", detected: "Boxes were detected." };

const $ = (id) => document.getElementById(id);
const radio = (question) => document.querySelector(`[name=question][value=${question}]`);
const question = () => document.querySelector("[name=question]:checked").value;

let health;
let current = null; // The scene's reply, with its `upload`, its `editor` and whether it is `edited`.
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
    if (ticket === sceneTicket) showScene(scene);
  } catch (error) {
    if (ticket === sceneTicket) Object.assign($("scene-problem"), { textContent: error.message, hidden: false });
  }
}

function pick(number) {
  const wrapped = (((Math.trunc(number) || 0) % health.scenes) + health.scenes) % health.scenes;
  $("number").value = wrapped;
  return openScene(() => call(`scenes/${wrapped}`));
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
  if (health.input_kind === "images") return { images: await Promise.all(files.map(dataUrl)) };
  if (health.input_kind === "image") return { image: await dataUrl(files[0]) };
  const objects = await new Response(files[0]).json().then((scene) => scene?.objects, () => null);
  if (!objects) throw new Error("This model reads objects. Upload a .json scene that has `objects`.");
  return { objects };
}

function upload(files) {
  if (!files.length) return;
  openScene(async () => {
    const body = await sceneFrom(files);
    return { ...(await call("scenes", body)), upload: body };
  });
}

function showScene(scene) {
  current = scene;
  $("stage").innerHTML = scene.html;
  $("scene-problem").hidden = true;
  $("editing").hidden = !scene.size;
  $("delete").disabled = true;
  $("box-source").textContent = BOX_SOURCES[scene.box_source] ?? "Draw a box round each thing.";
  if (scene.upload) $("number").value = "";
  if (scene.size) {
    scene.editor = new BoxEditor($("stage").querySelector(".gl-picture"), scene.size, scene.boxes ?? [], {
      onSelect: (selected) => ($("delete").disabled = !selected),
      onChange: () => {
        scene.edited = true;
        $("box-source").textContent = "Boxes were edited.";
        askSoon();
      },
    });
  }
  $("suggestions").hidden = !scene.sentences.length;
  $("sentences").replaceChildren(...scene.sentences.map(suggestion));
  askSoon();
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
  $("text").placeholder = PROMPTS[question()];
  $("answer").setAttribute("aria-busy", "true");
  clearTimeout(pause);
  pause = setTimeout(() => ask(ticket), PAUSE_MS);
}

async function ask(ticket) {
  const [scene, text, route] = [current, $("text").value, question()];
  if (!scene) return showMessage("gl-empty", "Upload a scene to begin.");
  if (!text.trim()) return showMessage("gl-empty", `${PROMPTS[route]}, and the reasons appear here.`);
  const boxes = scene.edited || !scene.boxes ? scene.editor?.boxes : undefined;
  const send = () => call(route, { scene: scene.scene, text, boxes });
  try {
    const answer = await send().catch((error) => {
      // The scene has left the server's cache.
      if (error.status === 404 && scene.upload) return call("scenes", scene.upload).then(send);
      throw error;
    });
    if (ticket === answerTicket) showAnswer(answer, route);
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

function showAnswer(answer, route) {
  const opened = [...$("answer").querySelectorAll("[open] > summary")].map((summary) => summary.textContent);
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
  const referents = route === "find" ? (answer.referents ?? [answer.referent]) : [];
  current.editor?.mark(answer.explanation?.tree.bindings, referents);
}

function listen() {
  document.querySelector(".ask").addEventListener("input", askSoon);
  $("previous").addEventListener("click", () => pick(Number($("number").value) - 1));
  $("next").addEventListener("click", () => pick(Number($("number").value || -1) + 1));
  $("number").addEventListener("change", () => pick(Number($("number").value)));
  $("add").addEventListener("click", () => current.editor.add());
  $("delete").addEventListener("click", () => current.editor.deleteSelected());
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
  $("model").textContent = `${health.model} · ${health.words.length.toLocaleString("en")} words`;
  $("words").append(...health.words.toSorted().flatMap((word) => [element("bdi", "", word), " "]));
  $("file").accept = health.input_kind === "objects" ? ".json" : "image/*,.heic,.heif";
  $("file").multiple = health.input_kind === "images";
  $("picker").hidden = !health.scenes;
  $("count").textContent = `${health.scenes.toLocaleString("en")} ${health.scenes === 1 ? "scene" : "scenes"}`;
  if (!health.questions.includes("verify")) {
    radio("find").checked = radio("verify").disabled = true;
    radio("verify").parentElement.title = "This model learned only from forced choices, so it has no verdicts.";
  }
  listen();
  if (health.scenes) await pick(0);
  if (!$("text").value) $("sentences").firstChild?.click();
  askSoon();
}

start().catch((error) => showMessage("problem", error.message));
