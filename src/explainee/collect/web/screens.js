// A page or a choice, as a jsPsych plugin. Words only ever enter the page as text.

const { ParameterType } = jsPsychModule;
const SETTLING_MS = 200; // so that a double click cannot answer the next screen
const KEYS = { ArrowLeft: 0, ArrowRight: 1 };

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function paragraphs(words) {
  return words.trim().split(/\n\s*\n/).map((paragraph) => element("p", {}, paragraph));
}

function figure({ src, alt, caption }) {
  const picture = element("img", { src, alt, draggable: false });
  return element("figure", {}, picture, ...(caption ? [element("figcaption", {}, caption)] : []));
}

/** Puts a screen up once its pictures can be painted, and returns its clock. */
async function display(where, screen, buttons) {
  await Promise.all([...screen.querySelectorAll("img")].map((picture) => picture.decode()));
  buttons.forEach((button) => (button.disabled = true));
  where.replaceChildren(screen);
  scrollTo(0, 0);
  const shown = performance.now();
  await new Promise((resume) => setTimeout(resume, SETTLING_MS));
  buttons.forEach((button) => (button.disabled = false));
  return () => Math.round(performance.now() - shown);
}

class Choice {
  static info = {
    name: "choice",
    version: "1",
    parameters: {
      heading: { type: ParameterType.STRING, default: "" },
      words: { type: ParameterType.STRING, default: undefined },
      pictures: { type: ParameterType.OBJECT, array: true, default: [] },
      choices: { type: ParameterType.STRING, array: true, default: undefined },
      hint: { type: ParameterType.STRING, default: "" },
    },
    data: { choice: { type: ParameterType.INT }, time: { type: ParameterType.INT } },
  };

  async trial(where, { heading, words, pictures, choices, hint }, onLoad) {
    const buttons = choices.map((choice) => element("button", { dir: "auto" }, choice));
    const row = element("div", { className: "buttons" }, ...buttons);
    const screen = pictures.length
      ? element(
          "section",
          { className: "task" },
          element("p", { className: "prompt" }, words),
          element("div", { className: "pictures" }, ...pictures.map(figure)),
          row,
          element("p", { className: "hint" }, hint),
        )
      : element("section", { className: "page" }, ...paragraphs(words), row);
    if (heading) screen.prepend(element("h1", {}, heading));
    const elapsed = await display(where, screen, buttons);
    onLoad();

    const listening = new AbortController();
    const choice = await new Promise((chosen) => {
      buttons.forEach((button, place) => (button.onclick = () => chosen(place)));
      const pressed = (event) => {
        const plain = !(event.repeat || event.altKey || event.ctrlKey || event.metaKey);
        if (pictures.length && plain && event.key in KEYS) chosen(KEYS[event.key]);
      };
      addEventListener("keydown", pressed, { signal: listening.signal });
    });
    listening.abort();
    return { choice, time: elapsed() };
  }
}
