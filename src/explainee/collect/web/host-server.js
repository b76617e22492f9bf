// The host is `explainee serve`.

const TIMEOUT_MS = 20000;
const REFUSALS = { 401: "failed", 404: "closed", 409: "taken", 410: "closed", 413: "failed", 422: "failed" };

async function connect() {
  const query = new URLSearchParams(location.search);
  const task = query.get("task") ?? "";
  const recruitment = {
    id: query.get("PROLIFIC_PID") ?? query.get("participant") ?? "",
    study: query.get("STUDY_ID") ?? "",
    session: query.get("SESSION_ID") ?? "",
  };
  let token;

  async function post(path, body) {
    const response = await fetch(`api/${path}`, {
      method: "POST",
      headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    if (response.status in REFUSALS) throw new Refusal(REFUSALS[response.status]);
    if (!response.ok) throw new Error(response.statusText);
    return response.json();
  }

  return {
    draws: task !== "",
    identity: [task, recruitment.id],
    join(secret) {
      token = secret;
      return post("join", { task, recruitment, scripted: navigator.webdriver === true });
    },
    save: (answer) => post("answer", answer),
    async finish() {
      const { link } = await post("finish", {});
      return link && (() => location.assign(link));
    },
  };
}
