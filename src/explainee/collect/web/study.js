// The course of the study: consent, instructions, practice, trials and debriefing.

const settings = JSON.parse(document.getElementById("settings").textContent);
const { text } = settings;
const [stage, notice] = ["study", "notice"].map((id) => document.getElementById(id));
const asHtml = (words) => element("p", { className: "waiting" }, words).outerHTML;
const page = (words, choices = [text.next]) => ({ type: Choice, words, choices });

function show(words, ...more) {
  stage.replaceChildren(element("section", { className: "page" }, ...paragraphs(words), ...more));
}

function start(options) {
  stage.replaceChildren();
  return initJsPsych({ display_element: stage, use_webaudio: false, ...options });
}

async function consents(host) {
  const minutes = settings.minutes[host.draws ? "drawing" : "guessing"];
  const words = text.consent.replaceAll("{minutes}", minutes);
  const jsPsych = start();
  await jsPsych.run([{ ...page(words, [text.agree, text.decline]), heading: text.title }]);
  return jsPsych.data.get().values()[0].choice === 0;
}

/** The instructions and their question, until it is answered as `expected`. */
function quiz({ instructions, words, choices, expected }, record) {
  let [mistakes, time] = [0, 0];
  const reading = () => (mistakes ? `${text.misunderstood}\n\n${instructions}` : instructions);
  return {
    timeline: [page(reading), page(words, choices)],
    loop_function(data) {
      time += data.select("time").sum();
      const understood = data.values().at(-1).choice === expected;
      if (understood) record({ mistakes, time });
      mistakes += 1;
      return !understood;
    },
  };
}

function task({ words, pictures, choices }, list, record) {
  const common = { words, on_finish: ({ choice, regions, time }) => record({ choice, regions, time }) };
  return choices
    ? { ...common, type: Choice, pictures, choices, hint: list.labels.keys }
    : { ...common, type: Lasso, picture: pictures[0], labels: list.labels, limits: settings.limits };
}

async function takePart(visit, list, answered) {
  const left = [...list.screens.entries()].filter(([step]) => !answered.has(step));
  const jsPsych = start({
    show_progress_bar: true,
    auto_update_progress_bar: false,
    message_progress_bar: element("span", {}, text.progress).outerHTML,
  });
  const advance = () => (jsPsych.progressBar.progress = answered.size / list.screens.length);
  const timeline = left.flatMap(([step, screen]) => {
    const record = (answer) => {
      visit.record({ step, ...answer });
      answered.add(step);
      advance();
    };
    const preface = screen.preface ? [page(screen.preface)] : [];
    return [...preface, screen.instructions ? quiz(screen, record) : task(screen, list, record)];
  });
  const preload = {
    type: jsPsychPreload,
    images: left.flatMap(([, screen]) => screen.pictures ?? []).map(({ src }) => src),
    message: asHtml(text.loading),
    error_message: asHtml(text.failed),
    on_start: advance,
  };
  await jsPsych.run([preload, ...timeline]);
}

async function main() {
  document.documentElement.style.setProperty("--aspect", settings.aspect);
  const host = await connect(settings);
  const visit = new Visit(host, settings.study, (troubled) => {
    Object.assign(notice, { hidden: !troubled, textContent: text.offline });
  });
  if (!visit.consented && !(await consents(host))) return show(text.declined);

  show(text.loading);
  const joined = await visit.join();
  const list = await visit.retrying(async () => (await fetch(`lists/${joined.list}.json`)).json());
  await takePart(visit, list, joined.answered);

  show(text.saving);
  const leave = await visit.finish();
  const exit = leave ? element("button", { onclick: leave }, text.finish) : element("p", {}, text.finished);
  show(list.debrief, element("div", { className: "buttons" }, exit));
}

addEventListener("unhandledrejection", ({ reason }) => {
  stage.hidden = true; // jsPsych may still be drawing there
  const words = text[reason instanceof Refusal ? reason.message : "failed"];
  stage.after(element("section", { className: "page", role: "alert" }, ...paragraphs(words)));
}, { once: true });
main();
