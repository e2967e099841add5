@import dev.hindsight.*
@import dev.hindsight.export.Text
@import dev.hindsight.ui.page.*
@param Viewer viewer
@param ActivityPage page
!{ChangeFilter filter = page.filter();}
@template.part.layout(viewer = viewer, title = "Activity", section = "activity", content = @`
  <div class="heading">
    <h1>Activity</h1>
    @if(page.live())<button id="follow" class="live" type="button" aria-pressed="true" hidden>Live</button>@endif
    <nav class="segments end" aria-label="Time">
      <a href="${page.lastHours(1).href()}">Last hour</a>
      <a href="${page.lastHours(24).href()}">24 hours</a>
      <a href="${page.lastHours(7 * 24).href()}">7 days</a>
      <a href="${filter.link().with("from", null).with("to", null).href()}">All</a>
    </nav>
  </div>
  @template.part.filter(viewer, page)
  <div id="results" data-latest="${page.latest().toString()}">
    @if(page.chart() == null)
      @template.part.pending("chart", "Counting", filter.link().with("cursor", viewer.optional("cursor")))
    @else
      @template.part.chart(page.chart())
    @endif
    <div class="heading">
      <h2>Transactions</h2>
      @if(!page.transactions().items().isEmpty())
        <span class="end"></span>
        @template.part.export(filter.link().export("transactions"), "Export the list")
        @template.part.export(filter.link().export("changes"), "Export the changes")
        @if(viewer.mayUndo() && filter.canBeUndone())
          <a class="button danger" href="${filter.link().at("undo").href()}">Undo these…</a>
        @endif
      @endif
    </div>
    @if(page.transactions().items().isEmpty())
      <div class="card empty-state">
        @if(page.tables().isEmpty())
          <h3>No table to show</h3>
          <p>No table is tracked, or this database user may read none. The owner can track one with <code>cdc.tables</code> or <code>sp_cdc_enable_table</code>, and share it with <code>sp_cdc_grant</code>.</p>
        @elseif(filter.isEmpty())
          <h3>Nothing has changed yet</h3>
          <p>Write to a tracked table with any client, and the change appears here.</p>
        @else
          <h3>No change matches</h3>
          <p>A user's name must match exactly. Try a longer time, or <a href="./">clear the filter</a>.</p>
        @endif
      </div>
    @else
      <ol class="card feed">
        !{String day = "";}
        @for(History.Summary summary : page.transactions().items())
          !{Commit commit = summary.commit();}
          @if(!day.equals(viewer.day(commit.time())))
            !{day = viewer.day(commit.time());}
            <li class="day">${day}</li>
          @endif
          <li class="transaction" data-entry id="${commit.lsn().toString()}">
            <a class="when" href="${Link.transaction(commit.lsn()).href()}" title="Open the transaction of ${viewer.exact(commit.time())}"><time datetime="${commit.time().toString()}">${viewer.clock(commit.time())}</time></a>
            <div class="who">
              @template.part.who(commit)
              @if(commit.note() != null)<span class="note">${Text.printable(commit.note())}</span>@endif
            </div>
            <ul class="briefs">
              @for(Change change : summary.first())
                @template.part.brief(viewer, change)
              @endfor
              @if(summary.count() > summary.first().size())
                <li class="muted">and ${Text.count(summary.count() - summary.first().size(), "more change")}</li>
              @endif
            </ul>
          </li>
        @endfor
      </ol>
    @endif
    @template.part.pager(viewer, filter.link(), page.transactions().next(), "Newest", "Older")
  </div>
`)
