// The lasso, as a jsPsych plugin. Points are pixels of the picture, whatever its size on the screen.

const SVG = "http://www.w3.org/2000/svg";
const SMALLEST_STEP = 0.003; // these two are shares of the picture
const SMALLEST_LOOP = 0.01;

class Lasso {
  static info = {
    name: "lasso",
    version: "1",
    parameters: {
      words: { type: ParameterType.STRING, default: undefined },
      picture: { type: ParameterType.OBJECT, default: undefined },
      labels: { type: ParameterType.OBJECT, default: undefined },
      limits: { type: ParameterType.OBJECT, default: undefined },
    },
    data: { regions: { type: ParameterType.COMPLEX }, time: { type: ParameterType.INT } },
  };

  async trial(where, { words, picture, labels, limits }, onLoad) {
    const buttons = [labels.undo, labels.not_visible, labels.next].map((label) =>
      element("button", { dir: "auto" }, label),
    );
    const [undo, notVisible, next] = buttons;
    const [surface, holder] = [document.createElementNS(SVG, "svg"), figure(picture)];
    holder.append(surface);
    const screen = element(
      "section",
      { className: "task drawing" },
      element("p", { className: "prompt" }, words),
      element("div", { className: "pictures" }, holder),
      element("div", { className: "buttons" }, ...buttons),
    );
    undo.disabled = next.disabled = true;
    const elapsed = await display(where, screen, [notVisible]);
    onLoad();

    const { naturalWidth, naturalHeight } = holder.firstChild;
    const regions = [];
    const redraw = (unfinished = []) => {
      surface.replaceChildren(...[...regions, unfinished].map(outline));
      undo.disabled = next.disabled = !regions.length;
      notVisible.disabled = !undo.disabled;
    };
    traceLoops(surface, [naturalWidth, naturalHeight], limits.points, redraw, (loop) => {
      if (regions.length < limits.regions) regions.push(loop);
    });
    undo.onclick = () => {
      regions.pop();
      redraw();
    };
    redraw();
    await new Promise((done) => (next.onclick = notVisible.onclick = done));
    return { regions, time: elapsed() };
  }
}

function outline(points) {
  const polygon = document.createElementNS(SVG, "polygon");
  polygon.setAttribute("points", points.join(" "));
  return polygon;
}

/** Follows one pointer at a time. Beyond the picture, a loop runs along its edge. */
function traceLoops(surface, size, mostPoints, redraw, keep) {
  surface.setAttribute("viewBox", `0 0 ${size.join(" ")}`);
  surface.setAttribute("preserveAspectRatio", "none");
  const inPixels = (point) => point.map((share, axis) => Math.round(share * size[axis] * 100) / 100);
  let [pointer, loop] = [null, []];

  function extend(event) {
    const box = surface.getBoundingClientRect();
    const shares = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
    const [x, y] = shares.map((share) => Math.min(1, Math.max(0, share)));
    const last = loop.at(-1);
    if (!last || Math.hypot(x - last[0], y - last[1]) >= SMALLEST_STEP) loop.push([x, y]);
  }

  function encloses() {
    const span = (values) => Math.max(...values) - Math.min(...values);
    return loop.length > 2 && [0, 1].every((a) => span(loop.map((at) => at[a])) >= SMALLEST_LOOP);
  }

  // Otherwise a quick loop counts as a fling, which swallows the next tap.
  surface.addEventListener("touchstart", (event) => event.preventDefault(), { passive: false });
  surface.onpointerdown = (event) => {
    if (pointer !== null || event.button) return;
    [pointer, loop] = [event.pointerId, []];
    surface.setPointerCapture(pointer);
    extend(event);
  };
  surface.onpointermove = (event) => {
    if (event.pointerId !== pointer) return;
    [...(event.getCoalescedEvents?.() ?? []), event].forEach(extend);
    redraw(loop.map(inPixels));
  };
  surface.onpointerup = surface.onpointercancel = (event) => {
    if (event.pointerId !== pointer) return;
    pointer = null;
    const every = Math.ceil(loop.length / mostPoints);
    loop = loop.filter((_, place) => place % every === 0);
    if (event.type === "pointerup" && encloses()) keep(loop.map(inPixels));
    redraw();
  };
}
