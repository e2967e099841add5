@import dev.hindsight.ui.page.*
@param Viewer viewer
@param UndoPage page
!{ChangeFilter filter = page.filter();}
@template.part.layout(viewer = viewer, title = "Undo", section = "activity", content = @`
  <p class="crumbs"><a href="${filter.link().href()}">Activity</a> / Undo</p>
  <div class="heading"><h1>Undo ${filter.lsn() != null ? "a transaction" : "these transactions"}?</h1></div>
  @if(page.preview() == null)
    @template.part.pending("preview", "Comparing history with the tables", filter.link().at("undo"))
  @else
    @template.part.preview(viewer, filter, page.preview())
  @endif
`)
