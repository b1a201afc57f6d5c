import { sentenceOf } from "../data/http.js";
import { logIn } from "../data/session.js";
import { h, update } from "../lib/dom.js";
import { brand } from "../ui/shell.js";
import { button, code, field, notice } from "../ui/widgets.js";

/** @param {string} reason Why the user is here, if not by choice. */
export function loginPage(reason) {
  document.title = "Log in · Galgo";
  const username = h("input", { name: "username", required: true, autocomplete: "username", autocapitalize: "none", spellcheck: "false" });
  const password = h("input", { name: "password", type: "password", required: true, autocomplete: "current-password" });
  const token = h("input", { name: "token", type: "password", required: true, autocomplete: "off" });
  const fields = h("div", { class: "stack tight" }, field("Username", username), field("Password", password));
  const message = h("div", { class: "slot", role: "alert" }, reason && notice("warn", reason));
  const submit = h("button", { class: "primary" }, "Log in");

  const other = button("Use a token instead", () => {
    const toToken = !token.isConnected;
    fields.replaceChildren(...(toToken ? [field("Access token or JWT", token)] : [field("Username", username), field("Password", password)]));
    update(other, toToken ? "Use a password instead" : "Use a token instead");
    (toToken ? token : username).focus();
  }, { class: "link" });

  const form = h("form", { class: "card stack" }, h("h1", {}, "Log in"), message, fields, submit, other);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (submit.ariaDisabled === "true") return;
    submit.ariaDisabled = "true";
    update(message);
    try {
      await logIn(token.isConnected ? { token: token.value.trim() } : { username: username.value, password: password.value });
    } catch (error) {
      update(message, notice("bad", sentenceOf(error)));
      (token.isConnected ? token : password).select();
    }
    submit.ariaDisabled = null;
  });

  return h("main", { class: "login" }, brand(), form,
    !isSecureContext && notice("warn", "This page is not served over HTTPS, so your password would cross the network as it is."),
    h("p", { class: "muted" }, "First time? The user is ", code("galgo"), ". Unless you set its password, the data directory has it, in ",
      code("modules/auth.builtin/root-credentials.json"), "."));
}
