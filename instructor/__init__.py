"""The station, the debrief and the adaptive trainer."""
