// The server renders every page. This adds its slow parts, the viewer's time zone, live updates and keys.
'use strict';

const POLL_MILLIS = 2000;
const page = document.documentElement.dataset;

// Tells the server the browser's time zone, and asks for the page again if it was made in another.
function reportZone() {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const cookie = `zone=${zone}`;
  const reported = () => document.cookie.split('; ').includes(cookie);
  if (!reported()) {
    document.cookie = `${cookie}; path=${page.root}; samesite=lax`;
    if (zone !== page.zone && page.reloadable === 'true' && reported()) {
      location.reload();
    }
  }
}

async function read(address) {
  const response = await fetch(address);
  if (!response.ok) {
    throw new Error(response.statusText);
  }
  return response.text();
}

// This page as it is now, with its slow parts. An error is a page too.
async function wholePage() {
  const address = new URL(location.href);
  address.searchParams.set('wait', 'yes');
  return new DOMParser().parseFromString(await (await fetch(address)).text(), 'text/html');
}

// Puts in the part that the page did not wait for, or the error that it ends in.
async function complete() {
  const pending = document.querySelector('.pending');
  if (pending) {
    const whole = await wholePage();
    pending.replaceWith(whole.getElementById(pending.id) ?? whole.querySelector('main > *'));
  }
}

// Replaces the results with the present ones, unless the viewer is busy with them.
async function refresh() {
  const results = document.getElementById('results');
  const busy = () => results.contains(document.activeElement) || !getSelection().isCollapsed;
  if ((await read('latest')) === results.dataset.latest || busy()) {
    return;
  }
  const fresh = (await wholePage()).getElementById('results');
  if (!busy()) {
    for (const entry of fresh.querySelectorAll('[data-entry]')) {
      entry.classList.toggle('new', !document.getElementById(entry.id));
    }
    results.replaceWith(fresh);
  }
}

function follow(button) {
  const following = () => button.getAttribute('aria-pressed') === 'true';
  const show = (state) => {
    button.textContent = state;
    button.dataset.state = state;
  };
  const poll = async () => {
    if (following() && !document.hidden) {
      const state = await refresh().then(() => 'Live', () => 'No connection');
      show(following() ? state : 'Paused');
    }
    setTimeout(poll, POLL_MILLIS);
  };
  button.hidden = false;
  button.addEventListener('click', () => {
    button.setAttribute('aria-pressed', String(!following()));
    show(following() ? 'Live' : 'Paused');
  });
  show('Live');
  setTimeout(poll, POLL_MILLIS);
}

function moveFocus(step) {
  const entries = [...document.querySelectorAll('[data-entry]:has(a)')];
  const at = entries.findIndex((entry) => entry.contains(document.activeElement));
  entries[at < 0 ? 0 : at + step]?.querySelector('a').focus();
}

document.addEventListener('keydown', (event) => {
  if (event.key === 'Escape') {
    document.activeElement.blur();
  } else if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches('input, select')) {
    return;
  } else if (event.key === '/') {
    event.preventDefault();
    document.querySelector('main input:not([type=hidden])')?.focus();
  } else if (event.key === 'j' || event.key === 'k') {
    moveFocus(event.key === 'j' ? 1 : -1);
  }
});

// Long work says that it has begun, and cannot be started twice by a double click.
document.addEventListener('submit', (event) => {
  if (event.target.dataset.busy && event.submitter) {
    event.submitter.textContent = event.target.dataset.busy;
    event.submitter.disabled = true;
  }
});

// Leaves a filter's empty fields out of the address.
document.addEventListener('formdata', (event) => {
  for (const [name, value] of [...event.formData]) {
    if (value === '') {
      event.formData.delete(name);
    }
  }
});

reportZone();
const followButton = document.getElementById('follow');
if (followButton) {
  follow(followButton);
}
complete().catch(() => {
  document.querySelector('.pending h3').textContent = 'No connection';
});
