#pragma once

#include <string_view>

namespace sample {

/// What users write reaches the page only through `textContent`, so it is never taken for markup.
inline constexpr std::string_view chat_page = R"html(<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Gyre chat</title>
<link rel="icon" href="data:,">
<style>
  :root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; }
  body { box-sizing: border-box; display: flex; flex-direction: column; gap: .75rem;
         height: 100dvh; max-width: 40rem; margin: auto; padding: 1rem; }
  header, form { display: flex; gap: .5rem; align-items: baseline; }
  h1 { flex: 1; margin: 0; font-size: 1.25rem; }
  #lines { flex: 1; overflow-y: auto; padding: .5rem .75rem; border: 1px solid #8886; border-radius: .5rem; }
  p { margin: .25rem 0; white-space: pre-wrap; overflow-wrap: anywhere; }
  bdi { margin-right: .5rem; font-weight: bold; }
  input, button { padding: .4rem .75rem; font: inherit; }
  input { flex: 1; min-width: 0; }
</style>
<header><h1>Gyre chat</h1><span id="state" role="status">Connecting…</span></header>
<div id="lines" role="log"></div>
<form>
  <input aria-label="Message" placeholder="Say something" maxlength="1000" autocomplete="off" required autofocus>
  <button disabled>Send</button>
</form>
<script type="module">
  const [state, lines, form, input, button] =
      ["#state", "#lines", "form", "input", "button"].map(selector => document.querySelector(selector));
  const name = new URLSearchParams(location.search).get("name") || `Guest ${Math.ceil(Math.random() * 999)}`;
  const url = new URL(`room?${new URLSearchParams({name})}`, location.href.replace(/^http/, "ws"));
  const socket = new WebSocket(url);

  socket.onopen = () => {
    state.textContent = `You are ${name}`;
    button.disabled = false;
  };
  socket.onclose = event => {
    state.textContent = `${event.reason || "Disconnected"} (${event.code}). Reload to join again.`;
    button.disabled = true;
  };
  socket.onmessage = event => {
    const said = JSON.parse(event.data);
    const line = lines.appendChild(document.createElement("p"));
    line.appendChild(document.createElement("bdi")).textContent = said.name;
    line.appendChild(document.createElement("span")).textContent = said.text;
    line.scrollIntoView();
  };
  form.onsubmit = event => {
    event.preventDefault();
    socket.send(input.value);
    form.reset();
  };
</script>
</html>
)html";

}  // namespace sample
