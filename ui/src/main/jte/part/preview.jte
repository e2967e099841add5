@import dev.hindsight.*
@import dev.hindsight.export.Text
@import dev.hindsight.ui.page.*
@param Viewer viewer
@param ChangeFilter filter
@param UndoPreview preview
<div id="preview">
  <dl class="card facts">
    @if(filter.lsn() != null)<div><dt>Transaction</dt><dd class="mono"><a href="${Link.transaction(filter.lsn()).href()}">${filter.lsn().toString()}</a></dd></div>@endif
    @if(filter.appUser() != null)<div><dt>By</dt><dd>${Text.printable(filter.appUser())}</dd></div>@endif
    @if(filter.table() != null)<div><dt>In</dt><dd>${Names.table(filter.table())}</dd></div>@endif
    @if(filter.from() != null)<div><dt>From</dt><dd>${viewer.second(filter.from())}</dd></div>@endif
    @if(filter.to() != null)<div><dt>To</dt><dd>${viewer.second(filter.to())}</dd></div>@endif
    <div><dt>Rows</dt><dd>${Text.number(preview.rows())}</dd></div>
    <div><dt>Conflicts</dt><dd>${Text.number(preview.conflicts())}</dd></div>
  </dl>
  @if(preview.rows() == 0)
    <div class="card empty-state"><h3>Nothing to undo</h3><p>No change matches, or the changes cancel each other out.</p></div>
  @else
    <form class="card confirm" method="post" action="undo" data-busy="Undoing…">
      <p>This is a preview: nothing has changed yet. Undo <b>writes to the database</b>. It puts the old values back in one new transaction, which history records under your name, and which can itself be undone.</p>
      @for(var parameter : filter.link().parameters())
        <input type="hidden" name="${parameter.getKey()}" value="${parameter.getValue()}">
      @endfor
      <input type="hidden" name="until" value="${preview.query().range().until().toString()}">
      <div class="fields">
        <label>Your name <input name="by" required maxlength="200" value="${viewer.name()}"></label>
        <label class="wide">Reason <input name="reason" maxlength="2000" placeholder="For the audit trail"></label>
      </div>
      @if(preview.conflicts() > 0)
        <p class="notice warning">In ${Text.count(preview.conflicts(), "row")}, somebody has since changed what the undo would revert. Undo never overwrites that.</p>
      @endif
      @if(preview.conflicts() < preview.rows())
        @if(preview.conflicts() > 0)
          <label class="check"><input type="checkbox" name="skip" value="yes" required> Leave the ${Text.count(preview.conflicts(), "row")} in conflict alone</label>
        @endif
        <label class="check"><input type="checkbox" name="confirm" value="yes" required> Change ${Text.count(preview.rows() - preview.conflicts(), "row")} in ${viewer.database()}</label>
        <div class="fields"><button class="danger primary">Undo</button> <a class="button" href="${filter.link().href()}">Cancel</a></div>
      @endif
    </form>
    <div class="heading">
      <h2>Rows</h2>
      @if(preview.steps().size() < preview.rows())<span class="muted">The first ${preview.steps().size()}, conflicts first.</span>@endif
      <span class="end"></span>
      @template.part.export(filter.link().export("undo"))
    </div>
    <div class="card">@template.part.steps(preview.steps())</div>
  @endif
</div>
