"""Reading real traffic: Eurocontrol .so6, OpenSky state vectors and BlueSky .scn."""

from pathlib import Path

from redair.sim.errors import InputError
from redair.sim.traffic.files.bluesky import read_scn
from redair.sim.traffic.files.flights import Area, RecordedFlights
from redair.sim.traffic.files.opensky import read_state_vectors
from redair.sim.traffic.files.so6 import read_so6

READERS = {".so6": read_so6, ".csv": read_state_vectors, ".tsv": read_state_vectors, ".scn": read_scn}


def read_traffic(path: Path, area: Area) -> RecordedFlights:
    """The file's suffix tells its format."""
    if path.suffix.lower() not in READERS:
        raise InputError(f"{path}: expected a name that ends in {', '.join(READERS)}")
    found = RecordedFlights(area)
    try:
        READERS[path.suffix.lower()](path.read_text(encoding="utf-8-sig").splitlines(), found)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not text in UTF-8") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if not found.flights:
        raise InputError("\n".join([f"{path}: no flight in it arrives at {area.airport}", *found.remarks()]))
    found.flights.sort(key=lambda flight: (flight.due_s, flight.name))
    return found
