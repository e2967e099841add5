@import dev.hindsight.*
@import dev.hindsight.export.Text
@import dev.hindsight.ui.page.*
@param Chart chart
<section id="chart" class="card chart" aria-label="Changes over time">
  <header>
    <h2>${Text.count(chart.total().total(), "change")}</h2>
    @template.part.counts(chart.total())
    <span class="muted end">Each bar is ${chart.stepText()}. Select one to zoom in.</span>
  </header>
  <div class="plot">
    <div class="scale" aria-hidden="true"><span>${Text.number(chart.scale())}</span><span>${Text.number(chart.scale() / 2)}</span><span>0</span></div>
    <svg class="bars" role="group" aria-label="Bars">
      <line x1="0" x2="100%" y1="0" y2="0"></line>
      <line x1="0" x2="100%" y1="50%" y2="50%"></line>
      <line x1="0" x2="100%" y1="100%" y2="100%"></line>
      @for(Chart.Bar bar : chart.bars())
        <a href="${bar.link().href()}" tabindex="-1">
          <title>${bar.title()}</title>
          <rect class="hover" x="${bar.x()}" width="${bar.width()}" y="0" height="100%"></rect>
          @for(Chart.Segment segment : bar.segments())
            <rect class="${segment.operation()}" x="${bar.x()}" width="${bar.width()}" y="${segment.y()}" height="${segment.height()}"></rect>
          @endfor
        </a>
      @endfor
    </svg>
    <svg class="ticks" aria-hidden="true">
      @for(Chart.Tick tick : chart.ticks())<text class="${tick.minor() ? "minor" : null}" x="${tick.x()}" y="16">${tick.label()}</text>@endfor
    </svg>
  </div>
</section>
