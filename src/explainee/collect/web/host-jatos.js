// The host is JATOS. Its batch session says who holds which list.

/** The 64-bit FNV-1a hash of an id, as in store.py. Every participant can read the batch session. */
function computeFingerprint(id) {
  let value = 0xcbf29ce484222325n;
  for (const byte of new TextEncoder().encode(id.trim().toLowerCase())) {
    value = BigInt.asUintN(64, (value ^ BigInt(byte)) * 0x100000001b3n);
  }
  return value.toString(16);
}

async function connect({ draws, lists, minutes, build, isOpen }) {
  await new Promise((loaded) => jatos.onLoad(loaded));
  const run = String(jatos.studyResultId);
  const answered = new Set(jatos.studySessionData?.answered);
  const researcher = jatos.workerType === "Jatos"; // a run from JATOS's own interface
  if (!isOpen && !researcher) throw new Refusal("closed");
  const { PROLIFIC_PID, STUDY_ID, SESSION_ID, participant } = jatos.urlQueryParameters;
  const recruitmentId = PROLIFIC_PID ?? participant;
  const fingerprint = recruitmentId && !researcher ? computeFingerprint(recruitmentId) : "";

  // As on our own server: the first list with the fewest people who finished it or still may.
  function leastHeld() {
    const holders = Object.values(jatos.batchSession.getAll());
    const ranks = lists.map((_, place) => {
      const listHolders = holders.filter((holder) => holder.place === place && !holder.researcher);
      const live = listHolders.filter(({ finished, until }) => finished || until > Date.now());
      const latest = Math.max(0, ...live.map(({ until }) => until));
      return [live.length, listHolders.filter(({ finished }) => finished).length, latest, place];
    });
    return ranks.sort((a, b) => a.map((value, n) => value - b[n]).find(Boolean))[0].at(-1);
  }

  const held = () => jatos.batchSession.get(run);
  let list;

  return {
    draws,
    identity: [run],
    async join() {
      if (!held()) {
        const holders = Object.values(jatos.batchSession.getAll());
        if (fingerprint && holders.some((holder) => holder.fingerprint === fingerprint)) {
          throw new Refusal("taken");
        }
        // JATOS refuses this if someone else wrote first, and the visit then tries again.
        const until = Date.now() + 2 * minutes[draws ? "drawing" : "guessing"] * 60000;
        const holder = { place: leastHeld(), until, finished: false, fingerprint, researcher };
        await jatos.batchSession.set(run, holder);
      }
      list = lists[held().place];
      if (recruitmentId) {
        // A server may forbid uploads, which must not stop the study.
        const ids = { PROLIFIC_PID, STUDY_ID, SESSION_ID, participant };
        await Promise.resolve(jatos.uploadResultFile(ids, "recruitment.json")).catch(() => {});
      }
      return { list, answered };
    },
    async save(answer) {
      const scripted = navigator.webdriver === true;
      const record = { run, list, build, fingerprint, researcher, scripted, answer };
      await jatos.appendResultData(`${JSON.stringify(record)}\n`);
      await jatos.setStudySessionData({ answered: [...answered.add(answer.step)] });
    },
    async finish() {
      await jatos.batchSession.set(run, { ...held(), finished: true });
      return () => jatos.endStudy(); // JATOS holds the completion link, and redirects to it
    },
  };
}
