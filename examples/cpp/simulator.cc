// A real-time simulator: its frame loop never waits, it has one tick in flight, and it outlasts a server's restart.
// Usage: simulator [HOST:PORT [TIMES_REAL_TIME]]
#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <future>
#include <iostream>
#include <optional>
#include <thread>

#include "redair.grpc.pb.h"

using namespace redair::v1;
using Clock = std::chrono::steady_clock;

// Its calls block, so the frame loop makes them on another thread.
class Link {
 public:
  Link(const std::string& address, Open open) : open_(std::move(open)) {
    auto credentials = grpc::InsecureChannelCredentials();
    if (const char* path = std::getenv("REDAIR_CREDENTIALS")) {  // A holder's file from `redair secure`.
      const std::string text{std::istreambuf_iterator<char>(std::ifstream(path).rdbuf()), {}};
      const auto token = text.find("token = \"") + 9;
      credentials = grpc::CompositeChannelCredentials(
          grpc::SslCredentials({text.substr(text.find("-----BEGIN")), "", ""}),
          grpc::AccessTokenCredentials(text.substr(token, text.find('"', token) - token)));
    }
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
    arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 2000);  // Finds a server that has gone without a word.
    arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 2000);
    stub_ = AgentService::NewStub(grpc::CreateCustomChannel(address, credentials, arguments));
  }
  ~Link() {
    if (stream_ && stream_->WritesDone()) stream_->Finish();  // Ends the exercise.
  }

  std::optional<Orders> Exchange(const Tick& tick) {
    ControlRequest request;
    ControlResponse response;
    if (!stream_) {
      context_ = std::make_unique<grpc::ClientContext>();
      stream_ = stub_->Control(context_.get());
      *request.mutable_open() = open_;
      if (!Call(request, &response)) return {};
      open_.set_exercise(response.opened().exercise());
      open_.set_resume_token(response.opened().resume_token());
    }
    *request.mutable_tick() = tick;
    if (!Call(request, &response)) return {};
    if (response.orders().teams_size()) {  // The instructor's settings, for a server that has lost them.
      *open_.mutable_teams() = response.orders().teams();
      *open_.mutable_rules() = response.orders().rules();
    }
    return response.orders();
  }

 private:
  bool Call(const ControlRequest& request, ControlResponse* response) {
    const bool answered = stream_->Write(request) && stream_->Read(response);
    if (answered && !response->has_refusal()) return true;
    if (answered) context_->TryCancel();
    const auto cause = stream_->Finish().error_message() + response->refusal().message();
    if (cause != cause_) std::cerr << "redair: " << (cause_ = cause) << "\n";
    stream_.reset();
    return false;
  }

  Open open_;
  std::string cause_;
  std::unique_ptr<AgentService::Stub> stub_;
  std::unique_ptr<grpc::ClientContext> context_;
  std::unique_ptr<grpc::ClientReaderWriter<ControlRequest, ControlResponse>> stream_;
};

Entity* Add(Tick* tick, const std::string& id, Kind kind, Side side, double north_m) {
  Entity* entity = tick->add_entities();
  entity->set_id(id), entity->set_kind(kind), entity->set_side(side), entity->mutable_local()->set_north_m(north_m);
  return entity;
}

int main(int count, char** arguments) {
  Open open;
  open.set_exercise("cpp");
  Team* team = open.add_teams();
  team->set_name("strike"), team->set_policy("risk-tunable");
  Link link(count > 1 ? arguments[1] : "127.0.0.1:50051", open);

  Tick tick;
  Entity* jet = Add(&tick, "jet", KIND_AIRCRAFT, SIDE_BLUE, -35e3);
  jet->set_team("strike"), jet->set_speed_mps(250);
  Add(&tick, "sam", KIND_THREAT, SIDE_RED, 0)->set_radius_m(20e3);
  Add(&tick, "depot", KIND_ASSET, SIDE_RED, 35e3);

  const double frame_s = 1.0 / 60, step_s = frame_s * (count > 2 ? std::atof(arguments[2]) : 1);
  Command command;  // Until the first one comes, and whenever one is late, the aircraft holds its track.
  std::future<std::optional<Orders>> in_flight;
  for (auto frame = Clock::now(); command.status() != STATUS_ARRIVED && tick.time_s() < 3600;) {
    if (in_flight.valid() && in_flight.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
      if (const auto orders = in_flight.get()) {
        for (const auto& notice : orders->notices()) std::cerr << notice.entity_id() << ": " << notice.message() << "\n";
        for (const auto& each : orders->commands()) command = each;
      }
    }
    tick.set_time_s(tick.time_s() + step_s);
    // Your flight model goes here: turn the short way, no faster than the commanded rate.
    const double most = command.turn_rate_dps() * step_s, error = std::remainder(command.track_deg() - jet->track_deg(), 360);
    jet->set_track_deg(jet->track_deg() + std::clamp(error, -most, most));
    const double track = jet->track_deg() * M_PI / 180, flown_m = jet->speed_mps() * step_s;
    jet->mutable_local()->set_east_m(jet->local().east_m() + flown_m * std::sin(track));
    jet->mutable_local()->set_north_m(jet->local().north_m() + flown_m * std::cos(track));

    if (!in_flight.valid()) in_flight = std::async(std::launch::async, &Link::Exchange, &link, tick);
    std::this_thread::sleep_until(frame += std::chrono::microseconds(std::lround(1e6 * frame_s)));
  }
  std::cout << (command.status() == STATUS_ARRIVED ? "Arrived" : "Gave up") << " after " << tick.time_s() << " s\n";
  return command.status() != STATUS_ARRIVED;
}
