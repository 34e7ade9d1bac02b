"""From uploaded or watched files to exams."""
