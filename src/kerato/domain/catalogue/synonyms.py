"""Headers as clinics, devices and published cohorts write them. Case, punctuation and a unit at the end do not count.

A column's name and label are always understood, and are not repeated here.
"""

SYNONYMS = {
    "patient": "patient id, pat id, patient code, patient no, patient nr, patient number, pid, mrn, subject,"
    "subject id, participant, participant id, study patient id, hospital number, hospital no, id patient, id paciente,"
    "paciente, patienten id, patientennummer, hosp no, hospital id, medical record number",
    "last_name": "surname, family name, patient name, full name, nachname, apellido",
    "first_name": "given name, forename, vorname",
    "file": "file name, scan file name, scan name",
    "eye": "exam eye, laterality, eye side, od os, r l, auge, ojo, oeil, œil, occhio, olho",
    "date": "exam date, examination date, visit date, scan date, date of exam, date of examination, date of visit,"
    "date of scan, measurement date, test date, datum, untersuchungsdatum, fecha",
    "time": "exam time, examination time, scan time, visit time, uhrzeit, hora",
    "device": "instrument, tomographer, topographer, machine, device name, gerät",
    "sex": "gender, sex label, geschlecht, sexo, sexe, sesso",
    "birth_date": "dob, d o birth, birthday, born, geburtsdatum, fecha de nacimiento, date de naissance",
    "quality": "qs, qs status, quality status, quality specification, exam quality",
    "flagged": "qs error, quality flag",
    "diagnosis": "diagnose, diagnóstico, diagnostic, diagnosi",
    "keratoconus": "kc, kcn",
    "fellow_keratoconus": "fellow eye keratoconus, fellow eye kc, fellow kc",
    "scar": "scarring, corneal scar, corneal scarring",
    "recent_lens_wear": "lens wear, contact lens wear, cl wear, recent cl wear, contact lens, contact lenses",
    "cxl": "cross linking, previous cxl, prior cxl, cxl done",
    "cxl_date": "date of cxl, date cxl, cross linking date, cxl datum",
    "surgery": "previous surgery, prior surgery, surgery type, other surgery",
    "surgery_date": "date surgery, operation date",
    "age_years": "patient age, age at exam, age at visit, age at scan, alter, edad, età, idade",
    "cdva_decimal": "bcva, bscva, bcdva, dcva, cdv acuity, corrected acuity, corrected visual acuity,"
    "best corrected visual acuity, corrected distance visual acuity, visus cc",
    "udva_decimal": "ucva, ucdva, uncorrected acuity, uncorrected visual acuity, uncorrected distance visual acuity,"
    "visus sc",
    "lens_acuity_decimal": "clva, contact lens acuity, cl acuity, va with contact lens",
    "sphere_d": "sph, manifest sphere, refractive sphere, sphäre, esfera",
    "cylinder_d": "cyl, manifest cylinder, refractive cylinder, refractive astigmatism, zylinder, cilindro",
    "spherical_equivalent_d": "mrse, sph eq",
    "refraction_axis_deg": "cylinder axis, cyl axis, manifest axis",
    "k1_d": "k1 f, k1 front, front k1, k1 anterior, flat k, k flat, kf, sim k1, k1 flat",
    "k2_d": "k2 f, k2 front, front k2, k2 anterior, steep k, k steep, ks, sim k2, k2 steep",
    "km_d": "km f, km front, k mean, average k, avg k, k avg, mean keratometry",
    "kmax_d": "kmax front, front kmax, kmax anterior, anterior kmax, kmax sagittal front, kmax value, max k, maximum k,"
    "maximum keratometry, max keratometry",
    "kmax_x_mm": "kmax x front",
    "kmax_y_mm": "kmax y front",
    "astigmatism_d": "astig, astig f, astig front, astig value, corneal astig, cornea front astig",
    "flat_axis_deg": "axis flat, axis f flat, axis k1, k1 axis",
    "k1_back_d": "k1 b, k1 posterior, posterior k1",
    "k2_back_d": "k2 b, k2 posterior, posterior k2",
    # The Pentacam heads this column "Km B (mm)" and fills it with dioptres.
    "km_back_d": "km b, km b mm, km posterior, posterior km",
    "q_front_8mm": "q 8mm, q8, q 8mm front, asphericity 8mm",
    "q_back_8mm": "q 8mm back",
    "central_um": "cct, pachy apex, apex pachy, pachy central, central pachy, central pachymetry, pachymetry central,"
    "central corneal thickness, apex thickness, pachymetry apex",
    "thinnest_um": "thinnest pachy, pachy thinnest, pachy min, min pachy, thinnest pachymetry, pachymetry thinnest,"
    "minimum pachymetry, min pachymetry, thinnest thickness, thinnest corneal thickness, minimum thickness,"
    "minimum corneal thickness, min thickness, thinnest point, tct, mct, thk min",
    "pachymetry_um": "pachy, corneal thickness",
    "thinnest_x_mm": "pachy min x, pachy min pos x, pachy thinnest x, thinnest pachy x",
    "thinnest_y_mm": "pachy min y, pachy min pos y, pachy thinnest y, thinnest pachy y",
    "i_s_d": "is value, is index",
    "abcd_front_radius_mm": "arc, arc 3mm zone, arc 3mm",
    "abcd_back_radius_mm": "prc, prc 3mm zone, prc 3mm",
    "bad_d": "bad d value, final d, belin d",
    "cso_sib_d": "sib",
    "endothelial_cells_per_mm2": "ecd",
    "placido_coverage_percent": "placido",
}

# Taken only when no other column claims the name.
WEAK_SYNONYMS = {
    "patient": "id, nhs number, nhs no, nhc, chart number, chart no",
    "file": "scan, source",
    "eye": "side",
    "date": "exam datetime, datetime, date and time",
    "surgery": "operation",
    "surgery_date": "treatment date, date of treatment, procedure date, date of procedure, op date, date of operation",
    "cdva_decimal": "logmar, va, visual acuity, acuity",
    "q_front_8mm": "q, q value, q front, q anterior, asph q f, asphericity, asphericity anterior, asphericity front,"
    "anterior asphericity",
    "q_back_8mm": "q back, q posterior, asph q b, asphericity posterior, asphericity back, posterior asphericity",
}

# Radii, which stand for a power when the header says mm.
RADIUS_SYNONYMS = {
    "k1_d": "r1, rf, rf f, r flat, flat radius",
    "k2_d": "r2, rs, rs f, r steep, steep radius",
    "km_d": "rm, rm f, mean radius",
    "kmax_d": "r min, minimum radius",
    "k1_back_d": "rf b",
    "k2_back_d": "rs b",
    "km_back_d": "rm b",
}
