// Labels and file names are untrusted: insert them only as text nodes, never as HTML.

// requestController aborts the prediction in flight when a new one starts.
let requestController = new AbortController();

function getElement(id) {
  return document.getElementById(id);
}

function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function formatCount(count, singular, plural = singular + "s") {
  return `${count} ${count === 1 ? singular : plural}`;
}

// fetchJSON returns the response body, or throws an Error with the server's message.
// It shows the token form if the status is 401, and hides it otherwise.
async function fetchJSON(path, options) {
  const token = getElement("token").value.trim();
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  let response;
  try {
    response = await fetch(path, { ...options, headers });
  } catch {
    throw new Error("The server could not be reached, or the files could not be read.");
  }
  getElement("token-form").hidden = response.status !== 401;
  const body = await response.json().catch(() => ({}));
  if (!response.ok) {
    throw new Error(body.error ?? `The server returned HTTP status ${response.status}.`);
  }
  return body;
}

function createScoreRow({ label, score }) {
  const name = createElement("bdi", {}, label);
  const bar = createElement("progress", { value: score, ariaHidden: "true" });
  return createElement("li", {}, name, bar, score.toFixed(2));
}

function createCropImage(url, index) {
  return createElement("img", { src: url, alt: `Crop ${index + 1}` });
}

// renderResult replaces the whole result area. An omitted property clears its element.
function renderResult({ heading = "", detail = "", error = "", warnings = [], top = [], crops = [] }) {
  getElement("result").textContent = heading;
  getElement("detail").textContent = detail;
  getElement("error").textContent = error;
  getElement("warnings").replaceChildren(...warnings.map((warning) => createElement("li", {}, warning)));
  getElement("scores").replaceChildren(...top.map(createScoreRow));
  getElement("crops").replaceChildren(...crops.map(createCropImage));
  getElement("scores-section").hidden = top.length === 0;
  getElement("crops-section").hidden = crops.length === 0;
}

function summarizePrediction({ input, status, label, frames }) {
  const frameCount = formatCount(frames, "frame");
  switch (status) {
    case "ok":
      return { heading: label, detail: `${input} (${frameCount})` };
    case "unknown":
      return { heading: "Unknown", detail: `${input} (${frameCount}) matches no class of the model` };
    default:
      return { heading: "No face found", detail: input };
  }
}

function renderPrediction(prediction) {
  const { top, crops, mixed, skipped = [] } = prediction;
  const warnings = [...skipped];
  if (mixed) {
    warnings.unshift(`The frames show more than one class: ${mixed.join(", ")}`);
  }
  renderResult({ ...summarizePrediction(prediction), warnings, top, crops });
}

async function predictFiles(files) {
  if (files.length === 0) {
    return;
  }
  requestController.abort();
  requestController = new AbortController();
  const signal = requestController.signal;
  const body = new FormData();
  for (const file of files) {
    body.append("file", file);
  }
  renderResult({ detail: `Processing ${formatCount(files.length, "file")}…` });
  try {
    const prediction = await fetchJSON("v1/predict?top=5&crops=true", { method: "POST", body, signal });
    renderPrediction(prediction);
  } catch (error) {
    if (!signal.aborted) {
      renderResult({ error: error.message });
    }
  }
}

async function loadModelSummary() {
  try {
    const { classes } = await fetchJSON("v1/model");
    getElement("model").textContent = `The model has ${formatCount(classes.length, "class", "classes")}.`;
  } catch (error) {
    // A 401 before any token is entered is expected, and only shows the token form.
    const isAwaitingToken = !getElement("token-form").hidden && !getElement("token").value;
    if (!isAwaitingToken) {
      renderResult({ error: error.message });
    }
  }
}

async function handleTokenSubmit(event) {
  event.preventDefault();
  renderResult({});
  await loadModelSummary();
  const isAuthorized = getElement("token-form").hidden;
  getElement(isAuthorized ? "choose-files" : "token").focus();
}

function handleFileSelection({ target }) {
  predictFiles([...target.files]);
  target.value = ""; // Without the reset, selecting the same file again fires no change event.
}

function handleDragEvent(event) {
  event.preventDefault();
  document.body.classList.toggle("dragging", event.type === "dragover");
  if (event.type === "drop") {
    predictFiles([...event.dataTransfer.files]);
  }
}

getElement("token-form").addEventListener("submit", handleTokenSubmit);
getElement("choose-files").addEventListener("click", () => getElement("files").click());
getElement("files").addEventListener("change", handleFileSelection);
// Listen on the document: by default, a drop outside the drop zone navigates to the file.
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, handleDragEvent);
}
loadModelSummary();
