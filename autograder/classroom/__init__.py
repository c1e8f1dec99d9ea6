"""Jobs on a whole class: grade it, write its reports, and exchange it with a platform."""
