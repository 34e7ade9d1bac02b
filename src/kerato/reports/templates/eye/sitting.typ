#import "/page.typ": *

#let screening(scan) = summary(scan.findings.title, tone: scan.findings.tone, {
  set text(size: 8.5pt)
  notes(scan.findings.signs)
  if scan.findings.caveat != "" { small(scan.findings.caveat) }
})

#let figures(scan) = {
  let found = scan.findings
  text(size: 11pt, facts(found.headlines.map(line => line.slice(0, 2))))
  parbreak()
  facts(found.grades)
}

#let remarks(scan) = {
  let found = scan.findings
  set text(size: 8pt)
  notes(scan.scores)
  text(fill: tones.watch.ink, notes(found.warnings))
  small((..found.grade_notes, found.quality).join(" "))
}

#let maps(scan) = grid(columns: (1fr, 1fr), gutter: 5pt, ..scan.maps.map(picture))

#let measures(table) = text(size: 8pt, data-table(table.header, table.rows, width: 21mm))

// Shrinks a page with many signs or warnings until it fits, so that nothing is cut off or lost on a second sheet.
#let fitted(body) = block(height: 1fr, width: 100%, layout(room => {
  let sized(factor) = block(width: room.width / factor, body)
  let factors = range(100, 20, step: -3).map(percent => percent / 100)
  let factor = factors.find(factor => measure(sized(factor)).height * factor <= room.height)
  place(top + left, scale(factor * 100%, origin: top + left, reflow: true, sized(factor)))
}))

#let sitting-page(sitting) = fitted({
  facts(sitting.facts)
  let scans = sitting.scans
  let halves = grid.with(columns: (1fr, 1fr), column-gutter: 14pt, row-gutter: 8pt)
  if scans.len() == 2 {
    halves(
      ..scans.map(scan => heading(scan.findings.heading)),
      ..scans.map(screening),
      ..scans.map(figures),
      ..scans.map(remarks),
      ..scans.map(maps),
      ..sitting.tables.map(measures),
    )
  } else {
    let scan = scans.first()
    heading(scan.findings.heading)
    halves(screening(scan), figures(scan))
    remarks(scan)
    align(center, block(width: 134mm, maps(scan)))
    halves(..sitting.tables.map(measures))
    heading(sitting.absent)
  }
  small[
    #sitting.origins Maps and positions are as the examiner sees the eye: N nasal, T temporal, +x right, +y up; rings at
    3, 5 and 7 mm. Elevation is from the 8 mm best-fit sphere.
  ]
})
