// What the study uses of jatos.js, as its reference describes it. This is no real JATOS.
const stored = (name, otherwise) => JSON.parse(sessionStorage.getItem(name)) ?? otherwise;
const store = async (name, value) => sessionStorage.setItem(name, JSON.stringify(value));

// Someone else holds the first list, and the first write to the batch session is refused.
const batch = () => stored("batch", { 1: { place: 0, until: 0, finished: true } });
let refusals = 1;

window.jatos = {
  studyResultId: 2,
  workerType: "GeneralSingle",
  urlQueryParameters: { PROLIFIC_PID: "jatos-pid" },
  studySessionData: stored("session", {}),
  onLoad: (loaded) => setTimeout(loaded),
  setStudySessionData: (data) => store("session", data),
  appendResultData: (text) => store("results", stored("results", "") + text),
  uploadResultFile: (content, name) => store(name, content),
  endStudy: () => document.body.replaceChildren("The end page of JATOS"),
  batchSession: {
    getAll: batch,
    get: (name) => batch()[name],
    set: (name, value) =>
      refusals-- > 0 ? Promise.reject("conflict") : store("batch", { ...batch(), [name]: value }),
  },
};
