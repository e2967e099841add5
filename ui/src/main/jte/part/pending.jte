@import dev.hindsight.ui.page.Link
@param String id
@param String work
@param Link page
<div id="${id}" class="card empty-state pending" role="status">
  <h3>${work}…</h3>
  <p>There are many changes to read. <a href="${page.whole().href()}">Open the page when it is ready.</a></p>
</div>
