// The console's one script: passkeys, the tally of a run, and live updates.
// It writes only text into the page. All markup comes from the server.
"use strict";

/** @typedef {{challenge: string, relying_party: string, credentials: string[], statement?: string, ticket?: string}} Prompt */
/** @typedef {{challenge: string, relying_party: string, gate: string, person: string, user: string, algorithms: number[], recovery: boolean, step: string}} Invitation */

const pollEvery = 2000;
/** While a passkey prompt is open the page holds still, so that what is signed is what is on show. */
let busy = false;
/** Working through a long run keeps a session alive. A page that is merely open does not. */
let touched = false;

/** @param {string} selector @param {ParentNode} within */
const all = (selector, within = document) => /** @type {HTMLElement[]} */ ([...within.querySelectorAll(selector)]);
/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {string} id */
const typed = (id) => /** @type {HTMLInputElement} */ (byId(id)).value;
/** @param {string} text */
const decode = (text) => Uint8Array.from(atob(text), (c) => c.charCodeAt(0));
/** @param {ArrayBuffer} bytes */
const encode = (bytes) => btoa(String.fromCharCode(...new Uint8Array(bytes)));
const pause = () => new Promise((resolve) => setTimeout(resolve, pollEvery));

/**
 * @template Answer
 * @param {string} path @param {object} body @returns {Promise<Answer>}
 */
async function post(path, body) {
  let response;
  try {
    response = await fetch(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
  } catch {
    throw new Error("The gate did not answer. Reload the page to see where things stand.");
  }
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) {
    const message = answer.reason?.message ?? "the gate could not do that; reload the page and try again";
    throw new Error(message, { cause: response.status });
  }
  return answer;
}

// Passkeys

function passkeys() {
  if (!window.PublicKeyCredential) throw new Error("This browser has no passkeys. Open this address in Safari, Chrome, Edge or Firefox.");
  return navigator.credentials;
}

/** @param {Prompt} prompt */
async function assert(prompt) {
  const credential = /** @type {PublicKeyCredential} */ (await passkeys().get({
    publicKey: {
      challenge: decode(prompt.challenge),
      rpId: prompt.relying_party,
      allowCredentials: prompt.credentials.map((id) => ({ type: "public-key", id: decode(id) })),
      userVerification: "required",
    },
  }));
  const response = /** @type {AuthenticatorAssertionResponse} */ (credential.response);
  return {
    credential_id: encode(credential.rawId),
    client_data: encode(response.clientDataJSON),
    authenticator_data: encode(response.authenticatorData),
    signature: encode(response.signature),
  };
}

/** @param {Invitation} invitation */
async function register(invitation) {
  const credential = /** @type {PublicKeyCredential} */ (await passkeys().create({
    publicKey: {
      challenge: decode(invitation.challenge),
      rp: { id: invitation.relying_party, name: invitation.gate },
      user: { id: decode(invitation.user), name: invitation.person, displayName: `${invitation.person} at ${invitation.gate}` },
      pubKeyCredParams: invitation.algorithms.map((alg) => ({ type: "public-key", alg })),
      authenticatorSelection: { residentKey: "required", requireResidentKey: true, userVerification: "required" },
    },
  }));
  const response = /** @type {AuthenticatorAttestationResponse} */ (credential.response);
  return { credential_id: encode(credential.rawId), client_data: encode(response.clientDataJSON), attestation: encode(response.attestationObject) };
}

/** @param {unknown} error */
function explain(error) {
  if (!(error instanceof Error)) return String(error);
  if (error.name === "NotAllowedError") return "The passkey prompt was closed or timed out, or this device has no passkey that would do. Nothing was done.";
  return error.message;
}

/**
 * Runs what a button asked for, one thing at a time, and shows a failure next to the button.
 * @param {HTMLElement} button @param {() => Promise<void>} work
 */
async function attempt(button, work) {
  if (busy) return;
  const problem = all(".problem", button.closest("dialog, .decide, .card") ?? document)[0];
  problem.textContent = "";
  busy = true;
  button.setAttribute("aria-busy", "true");
  try {
    await work();
  } catch (error) {
    problem.textContent = explain(error);
  } finally {
    busy = false;
    button.removeAttribute("aria-busy");
  }
}

/** @param {HTMLElement} button */
async function signIn(button) {
  /** @type {Prompt} */
  const prompt = await post("/sign-in/challenge", {});
  await post("/sign-in", { challenge: prompt.challenge, assertion: await assert(prompt) });
  location.replace(button.dataset.next ?? "/");
}

/** @param {HTMLElement} button */
async function decide(button) {
  const { decision, action } = button.dataset;
  const actions = action ? [action] : ticked().map((box) => box.value);
  const because = decision === "refuse" ? typed("because") : "";
  /** @type {Prompt} */
  const prompt = await post("/statements", { decision, actions });
  /** @type {{summary: string, tone: string}} */
  const answer = await post("/signatures", { statement: prompt.statement, ticket: prompt.ticket, actions, because, assertion: await assert(prompt) });
  button.closest("dialog")?.close();
  /** @type {HTMLInputElement} */ (byId("because")).value = "";
  for (const box of ticked()) box.checked = false;
  tally();
  const outcome = byId("outcome");
  outcome.textContent = answer.summary;
  outcome.className = `notice ${answer.tone}`;
  outcome.hidden = false;
  await refresh().catch(() => {}); // the next poll shows it, or says that the gate is out of reach
  outcome.focus();
}

// Enrolment

/** @param {string} step */
function showStep(step) {
  for (const section of all("[data-step]")) section.hidden = section.dataset.step !== step;
}

/** @returns {Promise<Invitation>} */
const lookUp = () => post("/enrol/invitation", { token: location.hash.slice(1) });

async function openInvitation() {
  addEventListener("hashchange", () => location.reload());
  try {
    const invitation = await lookUp();
    write("[data-person]", invitation.person);
    for (const words of all("[data-for]")) words.hidden = (words.dataset.for === "recovery") !== invitation.recovery;
    // Only the browser that made the key knows its fingerprint, so nobody vouches for a thief's.
    const fingerprint = localStorage.getItem(invitation.challenge);
    if (invitation.step === "create") showStep("create");
    else if (fingerprint) follow(fingerprint, invitation.step);
    else showStep("used");
  } catch (error) {
    byId("enrol-problem").textContent = explain(error);
    showStep("invalid");
  }
}

async function enrol() {
  const invitation = await lookUp();
  if (invitation.step !== "create") return showStep("used");
  /** @type {{fingerprint: string, step: string}} */
  const made = await post("/enrol", { token: location.hash.slice(1), label: typed("label"), registration: await register(invitation) });
  follow(made.fingerprint, made.step);
  localStorage.setItem(invitation.challenge, made.fingerprint);
}

/** @param {string} fingerprint @param {string} step */
async function follow(fingerprint, step) {
  byId("fingerprint").textContent = fingerprint;
  showStep(step);
  while (step === "waiting") {
    await pause();
    // A gate that is being founded goes away for a while, and comes back not knowing the link.
    step = await lookUp().then((invitation) => invitation.step, (error) => (error.cause === 401 ? "closed" : "waiting"));
  }
  showStep(step);
}

// The run

const boxes = () => /** @type {HTMLInputElement[]} */ (all("input[name=line]"));
const ticked = () => boxes().filter((box) => box.checked);

/** @param {bigint} minor @param {number} decimals */
function grouped(minor, decimals) {
  const digits = minor.toString().padStart(decimals + 1, "0");
  const point = digits.length - decimals;
  return digits.slice(0, point).replace(/\B(?=(\d{3})+$)/g, ",") + (decimals ? "." + digits.slice(point) : "");
}

/** A tick is given to a line as it reads then, so a new warning takes it away. @param {HTMLInputElement} box */
const reading = (box) => `${box.value} ${box.closest("li")?.querySelector(".remarks")?.textContent}`;

/** Ticks outlast a look at one line's own page. They stay in this tab, and with this person. */
const ticksKey = () => `ticks ${document.getElementById("viewer")?.textContent} ${location.pathname}${location.search}`;

function restoreTicks() {
  /** @type {Set<string>} */
  const kept = new Set(JSON.parse(sessionStorage.getItem(ticksKey()) ?? "[]"));
  for (const box of boxes()) box.checked = kept.has(reading(box));
}

function tally() {
  const everything = /** @type {HTMLInputElement | null} */ (document.getElementById("tick-all"));
  if (!everything) return;
  const lines = ticked(), offered = boxes().length;
  /** @type {Map<string, {minor: bigint, decimals: number}>} */
  const totals = new Map();
  for (const { dataset: { amount } } of lines) {
    if (!amount) continue;
    const [number, currency] = amount.split(" ");
    const [whole, fraction = ""] = number.split(".");
    // A token's amounts have as many decimals as each needs.
    const sum = totals.get(currency) ?? { minor: 0n, decimals: 0 }, decimals = Math.max(sum.decimals, fraction.length);
    totals.set(currency, { minor: sum.minor * 10n ** BigInt(decimals - sum.decimals) + BigInt(whole + fraction.padEnd(decimals, "0")), decimals });
  }
  const sums = [...totals.entries()].sort(([a], [b]) => a.localeCompare(b)).map(([currency, sum]) => `${grouped(sum.minor, sum.decimals)}\u00a0${currency}`);
  write("[data-tally=count]", `${lines.length} of ${offered} ticked`);
  write("[data-tally=totals]", sums.join(" + "));
  write("#sign span", lines.length ? `Sign ${lines.length} ${lines.length === 1 ? "line" : "lines"}` : "Sign");
  everything.checked = lines.length === offered;
  everything.indeterminate = lines.length > 0 && lines.length < offered;
  for (const button of all("[data-needs-ticks]")) button.toggleAttribute("disabled", lines.length === 0);
  sessionStorage.setItem(ticksKey(), JSON.stringify(lines.map(reading)));
}

/** Leaves equal text alone, since a screen reader announces every write. @param {string} selector @param {string} text */
function write(selector, text) {
  for (const element of all(selector)) if (element.textContent !== text) element.textContent = text;
}

// Time

const thisYear = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" });
const otherYear = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });

/** @param {ParentNode} within */
function localise(within) {
  for (const time of all("time", within)) {
    const at = new Date(time.getAttribute("datetime") ?? "");
    time.title = time.textContent ?? "";
    time.textContent = (at.getFullYear() === new Date().getFullYear() ? thisYear : otherYear).format(at);
  }
}

/** A countdown starts from the gate's clock, since the phone's may be wrong. */
const gateTimeAtLoad = Date.parse(document.body.dataset.now ?? ""), loaded = Date.now();

function countDown() {
  for (const clock of all("[data-until]")) {
    const left = Math.max(0, Math.floor((Date.parse(clock.dataset.until ?? "") - gateTimeAtLoad - (Date.now() - loaded)) / 1000));
    clock.textContent = `${Math.floor(left / 3600)} h ${Math.floor(left / 60) % 60} min ${left % 60} s`;
  }
}

// Live updates. The children of a [data-parts] element have ids, and only those that the server changed are replaced.

/** @type {WeakMap<Element, string>} */
const asServed = new WeakMap();

/** @param {ParentNode} page */
function receive(page) {
  for (const part of all("[data-parts] > :not([data-parts])", page)) asServed.set(part, part.outerHTML);
  localise(page);
}

/** @param {Element} shown @param {Element} fresh */
function patch(shown, fresh) {
  const wanted = new Set([...fresh.children].map((part) => part.id));
  for (const part of [...shown.children]) if (!wanted.has(part.id)) part.remove();
  const kept = new Map([...shown.children].map((part) => [part.id, part]));
  let next = shown.firstElementChild;
  for (const part of [...fresh.children]) {
    const old = kept.get(part.id);
    if (!old) {
      shown.insertBefore(part, next);
      continue;
    }
    next = old.nextElementSibling;
    if (part.hasAttribute("data-parts")) patch(old, part);
    else if (asServed.get(old) !== asServed.get(part)) replace(old, part);
  }
}

/** @param {Element} old @param {Element} part */
function replace(old, part) {
  const focused = all("a, button, input, summary", old).indexOf(/** @type {HTMLElement} */ (document.activeElement));
  const was = old.querySelector("input"), is = part.querySelector("input");
  if (was && is && reading(was) === reading(is)) is.checked = was.checked;
  old.replaceWith(part);
  all("a, button, input, summary", part)[focused]?.focus({ preventScroll: true });
}

/** XMLHttpRequest parses a page without handing a string to the DOM, which the content security policy forbids. @returns {Promise<XMLHttpRequest>} */
function fetchPage() {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("GET", location.pathname + location.search);
    request.setRequestHeader("Countersign-Seen", document.body.dataset.version ?? "");
    if (touched) request.setRequestHeader("Countersign-Touched", "yes");
    touched = false;
    request.responseType = "document";
    request.overrideMimeType("text/html"); // a 204 has no type, and would be parsed as broken XML
    request.timeout = 15000;
    request.onload = () => resolve(request);
    request.onerror = request.ontimeout = reject;
    request.send();
  });
}

/** @param {() => boolean} stillWanted */
async function refresh(stillWanted = () => true) {
  const { status, responseXML: page } = await fetchPage();
  if (!stillWanted() || status === 204) return;
  if (status === 401) return location.reload();
  if (status !== 200 || !page) throw new Error(`status ${status}`);
  receive(page);
  document.title = page.title;
  document.body.dataset.version = page.body.dataset.version;
  patch(document.body, page.body);
  tally();
  countDown();
}

async function keepFresh() {
  const idle = () => !busy && !document.querySelector("dialog[open]");
  for (;;) {
    await pause();
    if (document.hidden || !idle()) continue;
    const version = document.body.dataset.version;
    byId("offline").hidden = await refresh(() => idle() && version === document.body.dataset.version).then(() => true, () => false);
  }
}

// Invoices

/** @param {HTMLElement} button */
function enlarge(button) {
  const dialog = /** @type {HTMLDialogElement} */ (byId("enlarged"));
  all("div", dialog)[0].replaceChildren(all("img", button)[0].cloneNode());
  dialog.showModal();
}

// Wiring

/** @type {Record<string, (button: HTMLElement) => unknown>} */
const commands = {
  "sign-in": (button) => attempt(button, () => signIn(button)),
  decide: (button) => attempt(button, () => decide(button)),
  enrol: (button) => attempt(button, enrol),
  ask: (button) => /** @type {HTMLDialogElement} */ (byId(button.dataset.dialog ?? "")).showModal(),
  enlarge,
  print: () => window.print(),
  close: (button) => button.closest("dialog")?.close(),
  copy: (button) => attempt(button, async () => {
    await navigator.clipboard.writeText(byId("secret").textContent ?? "");
    button.textContent = "Copied";
  }),
};

document.addEventListener("click", ({ target }) => {
  const button = target instanceof Element && target.closest("[data-command]");
  if (button instanceof HTMLElement) commands[button.dataset.command ?? ""](button);
});
document.addEventListener("click", (event) => {
  if (busy && event.target instanceof HTMLInputElement && event.target.type === "checkbox") event.preventDefault();
});
document.addEventListener("change", ({ target }) => {
  if (target instanceof HTMLInputElement && target.id === "tick-all") for (const box of boxes()) box.checked = target.checked;
  tally();
});
// A large upload takes a while, and the page stays as it is until then.
document.addEventListener("submit", ({ target, submitter }) => {
  if (target instanceof HTMLFormElement && target.enctype === "multipart/form-data") submitter?.setAttribute("aria-busy", "true");
});
addEventListener("pageshow", () => all("form [aria-busy]").forEach((button) => button.removeAttribute("aria-busy")));
for (const gesture of ["pointerdown", "keydown", "wheel"]) addEventListener(gesture, () => (touched = true), { passive: true });

receive(document);
if (boxes().length) restoreTicks();
tally();
countDown();
setInterval(countDown, 1000);
if (document.body.dataset.version) keepFresh();
if (document.getElementById("enrol")) openInvitation();
