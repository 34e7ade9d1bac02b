#import "/page.typ": *

// The right eye's part on the left, and the left eye's on the right.
#let both(eyes, part) = grid(
  columns: (1fr, 1fr),
  column-gutter: 14pt,
  ..eyes.map(eye => if eye.found != none { part(eye.heading, eye.found) }),
)

#let patient-pages(patient) = {
  facts(patient.facts)
  grid(
    columns: (1fr, 1fr),
    column-gutter: 14pt,
    ..patient.eyes.map(eye => {
      heading(eye.heading)
      if eye.found == none { text(fill: muted)[not measured] } else {
        summary(eye.found.headline, tone: eye.found.tone, text(size: 8.5pt, notes(eye.found.reasons)))
      }
    }),
  )
  both(patient.eyes, (_, found) => if found.changes.len() > 0 {
    block(below: 3pt, small(found.span))
    text(size: 8pt, data-table(patient.change_header, found.changes))
  })
  picture(patient.trends)
  both(patient.eyes, (title, found) => {
    heading(title + ": visits")
    let rows = found.visits.map(row => (box(row.at(0)), row.at(1), ..row.slice(2).map(box)))
    text(size: 7pt, table(
      columns: (auto, 1fr) + (auto,) * (patient.visit_header.len() - 2),
      align: (x, _) => if x < 2 { left } else { right },
      inset: 2.4pt,
      stroke: (_, y) => (bottom: if y == 0 { 0.6pt + muted } else { 0.3pt + rule }),
      table.header(..patient.visit_header.map(cell => text(weight: 600, fill: muted, cell))),
      ..rows.flatten(),
    ))
  })
  small(patient.key)
  both(patient.eyes, (title, found) => if found.maps.len() > 0 {
    block(breakable: false, {
      heading(title + ": difference maps")
      grid(columns: (1fr, 1fr), gutter: 5pt, ..found.maps.map(picture))
      small(found.map_key)
    })
  })
}
