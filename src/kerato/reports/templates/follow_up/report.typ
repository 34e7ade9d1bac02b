#import "/page.typ": *
#import "/follow_up/patient.typ": patient-pages

#let warnings = text(fill: tones.watch.ink, notes(data.notes))

#if data.worklist.len() > 0 {
  report(title: "Follow-up", subject: "As of " + data.today, simulated: data.simulated, {
    warnings
    heading[Most urgent first]
    notes(data.cuts)
    let cells(row) = {
      let look = tones.at(row.tone)
      let verdict = text(weight: 600, fill: look.ink)[#text(size: 6pt, look.mark) #row.headline]
      (row.patient, row.eye, verdict, [#row.reason \ #small(row.why)], row.due)
    }
    text(size: 8pt, table(
      columns: (2fr, auto, 3fr, 8fr, auto),
      inset: 3pt,
      stroke: (_, y) => (bottom: if y == 0 { 0.6pt + muted } else { 0.3pt + rule }),
      table.header(..("Patient", "Eye", "Verdict", "Why", "Next visit").map(small)),
      ..data.worklist.map(cells).flatten().map(cell => table.cell(breakable: false, cell)),
    ))
  })
}

#for patient in data.pages {
  report(title: "Follow-up", subject: patient.subject, simulated: patient.simulated, {
    if data.worklist.len() == 0 { warnings }
    patient-pages(patient)
  })
}
