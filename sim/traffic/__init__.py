"""Air traffic: airliners, their schedule, the separation guard, and measures of their tracks."""
