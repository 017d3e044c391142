// The methods of sluice.internal.Native. Nothing here calls Java, and no exception leaves.

#include <jni.h>

#include <array>
#include <future>
#include <stdexcept>
#include <type_traits>
#include <vector>

#include "column_io.hpp"
#include "first_copy.hpp"
#include "language_models.hpp"
#include "log.hpp"
#include "registry.hpp"
#include "runtime.hpp"

namespace sluice {
namespace {

using std::chrono::milliseconds;

// Never destroyed: tasks and the I/O thread may still run while the process exits.
Runtime& runtime() {
  static auto* const instance = new Runtime(make_codec, common_errors());
  return *instance;
}

constexpr const char* kIllegalState = "java/lang/IllegalStateException";
constexpr const char* kIllegalArgument = "java/lang/IllegalArgumentException";

void throw_new(JNIEnv* env, const char* class_name, const char* message) {
  if (env->ExceptionCheck() == JNI_FALSE) {
    if (jclass type = env->FindClass(class_name)) {
      env->ThrowNew(type, message);
    }
  }
}

template <auto Method>
struct Guarded;

template <typename Result, typename... Arguments, Result (*Method)(JNIEnv*, Arguments...)>
struct Guarded<Method> {
  static Result JNICALL call(JNIEnv* env, jclass /*type*/, Arguments... arguments) noexcept {
    try {
      return Method(env, arguments...);
    } catch (const StreamError& error) {
      throw_new(env, error.kind() == FailureKind::kConfiguration ? kIllegalArgument : kIllegalState, error.what());
    } catch (const std::exception& error) {
      throw_new(env, kIllegalState, error.what());
    } catch (...) {
      throw_new(env, kIllegalState, "the engine failed");
    }
    return Result();
  }
};

std::size_t size_from(jint value) {
  if (value < 0) {
    throw std::invalid_argument("a size is negative");
  }
  return static_cast<std::size_t>(value);
}

std::vector<std::uint8_t> copy_in(JNIEnv* env, jbyteArray array, jint from) {
  const jint length = array != nullptr ? env->GetArrayLength(array) : 0;
  if (from < 0 || from >= length) {
    throw std::invalid_argument("a message is empty");
  }
  std::vector<std::uint8_t> bytes(static_cast<std::size_t>(length - from));
  env->GetByteArrayRegion(array, from, length - from, reinterpret_cast<jbyte*>(bytes.data()));
  return bytes;
}

template <typename Message>
const Message& verified(const std::vector<std::uint8_t>& bytes) {
  constexpr flatbuffers::uoffset_t kMostDepth = 128;
  if (!flatbuffers::Verifier(bytes.data(), bytes.size(), kMostDepth).VerifyBuffer<Message>(nullptr)) {
    throw std::invalid_argument("a message is malformed");
  }
  return *flatbuffers::GetRoot<Message>(bytes.data());
}

jbyteArray copy_out(JNIEnv* env, const void* data, std::size_t size) {
  jbyteArray array = env->NewByteArray(static_cast<jsize>(size));
  if (array != nullptr) {
    env->SetByteArrayRegion(array, 0, static_cast<jsize>(size), static_cast<const jbyte*>(data));
  }
  return array;
}

template <typename Object>
jbyteArray pack_out(JNIEnv* env, const Object& object) {
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(Object::TableType::Pack(builder, &object));
  return copy_out(env, builder.GetBufferPointer(), builder.GetSize());
}

jlong open(JNIEnv* env, jbyteArray message) {
  wire::StreamConfigT config;
  verified<wire::StreamConfig>(copy_in(env, message, 0)).UnPackTo(&config);
  return runtime().open(std::move(config));
}

jobject lend(JNIEnv* env, jlong stream, jint capacity, jint keep) {
  const std::span<std::byte> bytes = runtime().find(stream)->lend(size_from(capacity), size_from(keep));
  return env->NewDirectByteBuffer(bytes.data(), static_cast<jlong>(std::min<std::size_t>(bytes.size(), INT32_MAX)));
}

jlong address(JNIEnv* env, jobject buffer) {
  void* start = buffer != nullptr ? env->GetDirectBufferAddress(buffer) : nullptr;
  if (start == nullptr) {
    throw std::invalid_argument("the buffer is not direct");
  }
  return reinterpret_cast<jlong>(start);
}

void submit(JNIEnv* env, jlong stream, jbyteArray message, jint from) {
  runtime().find(stream)->submit(verified<wire::Batch>(copy_in(env, message, from)));
}

jbyteArray next(JNIEnv* env, jlong stream, jboolean has_input, jint wait_millis, jbyteArray spare) {
  const std::shared_ptr<Stream> source = runtime().find(stream);
  const Stream::Step step = source->next(has_input != JNI_FALSE, milliseconds(wait_millis));
  const std::vector<Column> columns = views_of(step.columns);
  const auto size = static_cast<jsize>(step.message.size() + packed_size(columns).bytes);
  jbyteArray array =
      spare != nullptr && env->GetArrayLength(spare) >= size ? spare : env->NewByteArray(size + (size / 4));
  const auto put = [&](std::size_t offset, std::span<const std::byte> bytes) {
    env->SetByteArrayRegion(array, static_cast<jsize>(offset), static_cast<jsize>(bytes.size()),
                            reinterpret_cast<const jbyte*>(bytes.data()));
  };
  if (array != nullptr) {
    put(0, std::as_bytes(step.message));
    pack_columns(columns, [&](std::size_t offset, auto bytes) { put(step.message.size() + offset, bytes); });
  }
  return array;
}

void await_any(JNIEnv* env, jlongArray streams, jint wait_millis) {
  std::vector<std::int64_t> ids(size_from(env->GetArrayLength(streams)));
  env->GetLongArrayRegion(streams, 0, static_cast<jsize>(ids.size()), ids.data());
  runtime().await_any(ids, milliseconds(wait_millis));
}

jbyteArray describe(JNIEnv* env, jlong stream) {
  const std::string text = runtime().find(stream)->describe();
  return copy_out(env, text.data(), text.size());
}

jlongArray statuses(JNIEnv* env, jlong stream) {
  std::vector<jlong> pairs;
  for (const auto& [status, count] : runtime().find(stream)->statuses()) {
    pairs.insert(pairs.end(), {status, count});
  }
  jlongArray array = env->NewLongArray(static_cast<jsize>(pairs.size()));
  if (array != nullptr) {
    env->SetLongArrayRegion(array, 0, static_cast<jsize>(pairs.size()), pairs.data());
  }
  return array;
}

void cancel(JNIEnv* /*env*/, jlong stream) {
  runtime().find(stream)->cancel({FailureKind::kClosed, "the stream was closed before its last row."});
}

void note_job_advance(JNIEnv* /*env*/, jlong stream, jlong largest_answer, jlong slowest_answer_nanos) {
  runtime().find(stream)->note_job_advance(static_cast<std::size_t>(largest_answer), Duration(slowest_answer_nanos));
}

void close(JNIEnv* /*env*/, jlong stream) { runtime().close(stream); }

jlong service_of(JNIEnv* /*env*/, jlong stream) { return runtime().service_of(stream); }

jbyteArray lease_use(JNIEnv* env, jlong service_id) {
  const std::shared_ptr<Service> service = runtime().find_service(service_id);
  if (!service) {
    return pack_out(env, wire::LeaseUseT{});
  }
  const auto promise = std::make_shared<std::promise<wire::LeaseUseT>>();
  std::future<wire::LeaseUseT> use = promise->get_future();
  service->report_lease([promise](const wire::LeaseUseT& found) { promise->set_value(found); });
  if (use.wait_for(std::chrono::seconds(2)) != std::future_status::ready) {
    throw std::runtime_error("the I/O thread does not answer");
  }
  return pack_out(env, use.get());
}

void lease(JNIEnv* env, jlong service_id, jbyteArray message) {
  wire::LeaseGrantT grant;
  verified<wire::LeaseGrant>(copy_in(env, message, 0)).UnPackTo(&grant);
  if (const std::shared_ptr<Service> service = runtime().find_service(service_id)) {
    service->grant_lease(std::move(grant));
  }
}

// Holding these keeps no closed stream alive.
std::shared_ptr<Credentials> credentials_of(jlong stream) {
  std::shared_ptr<Credentials> credentials = runtime().find(stream)->credentials();
  if (!credentials) {
    throw std::invalid_argument("the stream has no credentials");
  }
  return credentials;
}

jboolean await_refusal(JNIEnv* /*env*/, jlong stream, jint wait_millis) {
  return credentials_of(stream)->await_refusal(milliseconds(wait_millis)) ? JNI_TRUE : JNI_FALSE;
}

void renew(JNIEnv* env, jlong stream, jbyteArray message) {
  wire::CredentialsT next;
  verified<wire::Credentials>(copy_in(env, message, 0)).UnPackTo(&next);
  credentials_of(stream)->renew(std::move(next));
}

jbyteArray post(JNIEnv* env, jbyteArray message) {
  wire::PostT request;
  verified<wire::Post>(copy_in(env, message, 0)).UnPackTo(&request);
  wire::PostResultT result = runtime().post(std::move(request));
  result.is_final = result.is_final || (result.status >= 400 && is_final_refusal(result.status, result.body));
  return pack_out(env, result);
}

jbyteArray drain_log(JNIEnv* env) {
  wire::LogT drained;
  for (log::Record& record : log::drain()) {
    drained.records.push_back(std::make_unique<wire::LogRecordT>());
    drained.records.back()->level = static_cast<wire::Level>(record.level);
    drained.records.back()->message = std::move(record.message);
  }
  return drained.records.empty() ? nullptr : pack_out(env, drained);
}

jbyteArray gauges(JNIEnv* env) { return pack_out(env, runtime().gauges()); }

void shutdown(JNIEnv* /*env*/, jint deadline_millis) { runtime().shutdown(milliseconds(deadline_millis)); }

template <auto Method>
JNINativeMethod method(const char* name, const char* signature) {
  return {const_cast<char*>(name), const_cast<char*>(signature), reinterpret_cast<void*>(&Guarded<Method>::call)};
}

jint register_methods(JNIEnv* env) {
  const std::array methods{
      method<open>("open", "([B)J"),
      method<lend>("lend", "(JII)Ljava/nio/ByteBuffer;"),
      method<address>("address", "(Ljava/nio/ByteBuffer;)J"),
      method<submit>("submit", "(J[BI)V"),
      method<next>("next", "(JZI[B)[B"),
      method<await_any>("awaitAny", "([JI)V"),
      method<describe>("describe", "(J)[B"),
      method<statuses>("statuses", "(J)[J"),
      method<cancel>("cancel", "(J)V"),
      method<note_job_advance>("noteJobAdvance", "(JJJ)V"),
      method<close>("close", "(J)V"),
      method<service_of>("serviceOf", "(J)J"),
      method<lease_use>("leaseUse", "(J)[B"),
      method<lease>("lease", "(J[B)V"),
      method<await_refusal>("awaitRefusal", "(JI)Z"),
      method<renew>("renew", "(J[B)V"),
      method<post>("post", "([B)[B"),
      method<drain_log>("drainLog", "()[B"),
      method<gauges>("gauges", "()[B"),
      method<shutdown>("shutdown", "(I)V"),
  };
  jclass type = env->FindClass("sluice/internal/Native");
  return type != nullptr ? env->RegisterNatives(type, methods.data(), methods.size()) : JNI_ERR;
}

}  // namespace
}  // namespace sluice

// A process has one engine. A later copy binds its class to the first copy's methods, and fails, so that the JVM
// unloads it at once.
extern "C" JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM* vm, void* reserved) {
  if (void* first = sluice::in_first_copy("JNI_OnLoad"); !sluice::is_in_this_copy(first)) {
    if (first != nullptr) {
      reinterpret_cast<decltype(&JNI_OnLoad)>(first)(vm, reserved);
    }
    return JNI_ERR;
  }
  JNIEnv* env = nullptr;
  const bool is_ready =
      vm->GetEnv(reinterpret_cast<void**>(&env), JNI_VERSION_1_8) == JNI_OK && sluice::register_methods(env) == JNI_OK;
  return is_ready ? JNI_VERSION_1_8 : JNI_ERR;
}
