import math
import sys

from redair.bridges.client import Client
from redair.proto import redair_pb2 as pb

jet = pb.Entity(id="jet", kind=pb.KIND_AIRCRAFT, side=pb.SIDE_BLUE, team="strike", speed_mps=250)
jet.local.north_m = -35_000
sam = pb.Entity(id="sam", kind=pb.KIND_THREAT, side=pb.SIDE_RED, local=pb.Local(), radius_m=20_000)
depot = pb.Entity(id="depot", kind=pb.KIND_ASSET, side=pb.SIDE_RED, local=pb.Local(north_m=35_000))
team = pb.Team(name="strike", policy="risk-tunable", preferences={"theta": 0.75})

with Client(*sys.argv[1:]) as client, client.open([team], name="first") as exercise:
    for time_s in range(600):
        (command,) = exercise.tick(time_s, [jet, sam, depot]).commands
        if command.status == pb.STATUS_ARRIVED:
            print(f"Arrived after {time_s} s")
            break
        # Your flight model goes here: turn the short way, no faster than the commanded rate.
        error_deg = (command.track_deg - jet.track_deg + 180) % 360 - 180
        jet.track_deg += max(-command.turn_rate_dps, min(command.turn_rate_dps, error_deg))
        jet.local.east_m += jet.speed_mps * math.sin(math.radians(jet.track_deg))
        jet.local.north_m += jet.speed_mps * math.cos(math.radians(jet.track_deg))
