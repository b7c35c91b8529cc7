/* Finds and pulls a container's image. One that is missing is looked for at each survey, since a user may load it. */
#include "api/defaults/image.h"
#include "agent/cri/state.h"

void cri_image_clear(CriImage *image)
{
    grpc_cancel(image->call);
    symbol_unref(image->name);
    g_free(image->id);
    g_free(image->user);
    g_free(image->failures);
    *image = (CriImage){0};
}

static void conclude(CriSlot *container, ImageStep next, News news)
{
    container->image.step = next;
    news.container = container->index;
    cri_pod_tell(container->pod, news);
}

/* An image that is there does not help a container that always pulls. */
static void miss(CriSlot *container, NewsKind kind, const char *message)
{
    bool is_worth_waiting = cri_container_recipe(container)->pull != PULL_ALWAYS;
    conclude(container, is_worth_waiting ? IMAGE_AWAIT : IMAGE_IDLE,
             (News){kind, .result = RESULT_FAILURE, .message = message});
}

static void fail_inspection(CriSlot *container, const char *reason, const char *message)
{
    conclude(container, IMAGE_IDLE,
             (News){NEWS_IMAGE_FOUND, .result = RESULT_UNKNOWN, .reason = reason, .message = message});
}

static void take(CriSlot *container, NewsKind kind, const Runtime__V1__Image *found)
{
    CriImage *image = &container->image;
    cri_keep(&image->id, found->id);
    g_free(image->user);
    image->user = found->uid ? g_strdup_printf("%" G_GINT64_FORMAT, found->uid->value) : g_strdup(found->username);
    conclude(container, IMAGE_IDLE, (News){kind, .id = found->id, .size = found->size});
}

static void on_status(void *context, const GrpcResult *result)
{
    CriSlot *container = context;
    CriImage *image = &container->image;
    const Runtime__V1__ImageStatusResponse *answer = result->answer;
    const Runtime__V1__Image *found = answer ? answer->image : NULL;
    g_auto(Arena) arena = {0};
    image->call = NULL;
    if (cri_is_down(result) || (image->step == IMAGE_AWAIT && !found))
        return;
    if (image->step == IMAGE_AWAIT)
        conclude(container, IMAGE_IDLE, (News){NEWS_SUPPLIED});
    else if (found)
        take(container, image->step == IMAGE_FIND ? NEWS_IMAGE_FOUND : NEWS_IMAGE_PULLED, found);
    else if (image->step == IMAGE_DESCRIBE)
        miss(container, NEWS_IMAGE_PULLED, answer ? "it was removed as soon as it was pulled" : result->message);
    else if (answer)
        miss(container, NEWS_IMAGE_FOUND, NULL);
    else
        fail_inspection(
            container, "ImageInspectError",
            arena_printf(&arena, "Failed to inspect image \"%s\": %s", image->name, grpc_describe(&arena, result)));
}

static Runtime__V1__ImageSpec image_spec(const char *reference, const char *name)
{
    Runtime__V1__ImageSpec spec = RUNTIME__V1__IMAGE_SPEC__INIT;
    spec.image = (char *)reference;
    spec.user_specified_image = (char *)name;
    return spec;
}

static void find(CriSlot *container)
{
    CriImage *image = &container->image;
    Runtime__V1__ImageSpec spec = image_spec(image->step == IMAGE_DESCRIBE ? image->id : image->name, image->name);
    Runtime__V1__ImageRequest request = RUNTIME__V1__IMAGE_REQUEST__INIT;
    request.image = &spec;
    image->call = cri_call(container->pod->cri, CRI_IMAGES("ImageStatus"), &request,
                           &runtime__v1__image_status_response__descriptor, on_status, container);
}

static void on_pulled(void *context, const GrpcResult *result)
{
    CriSlot *container = context;
    CriImage *image = &container->image;
    g_auto(Arena) arena = {0};
    image->call = NULL;
    if (result->code == GRPC_OK) {
        cri_keep(&image->id, ((const Runtime__V1__PullImageResponse *)result->answer)->image_ref);
        image->step = IMAGE_DESCRIBE;
    } else if (result->was_sent && !cri_is_waking(result)) {
        const char *failure = result->code == GRPC_UNKNOWN ? result->message : grpc_describe(&arena, result);
        if (!image->failures || !strstr(image->failures, failure))
            cri_keep(&image->failures,
                     image->failures ? arena_printf(&arena, "%s, %s", image->failures, failure) : failure);
        image->n_tries++;
    } else {
        return;
    }
    cri_image_advance(container);
}

/* It has no timeout, since an image may be of any size. */
static void pull(CriSlot *container)
{
    CriImage *image = &container->image;
    CriPod *pod = container->pod;
    g_auto(Arena) arena = {0};
    const char *failure = NULL;
    Runtime__V1__PullImageRequest request = RUNTIME__V1__PULL_IMAGE_REQUEST__INIT;
    request.sandbox_config = cri_sandbox_config(pod, &arena, &failure);
    if (!request.sandbox_config) {
        if (failure)
            miss(container, NEWS_IMAGE_PULLED, failure);
        return;
    }
    RegistryLogins logins = pod_setup_logins(pod->setup, image->name, &arena);
    if (image->n_tries >= MAX(logins.n, 1)) {
        miss(container, NEWS_IMAGE_PULLED, image->failures);
        return;
    }
    Runtime__V1__ImageSpec spec = image_spec(image->name, image->name);
    Runtime__V1__AuthConfig login = RUNTIME__V1__AUTH_CONFIG__INIT;
    request.image = &spec;
    if (logins.n > 0) {
        login.username = (char *)logins.items[image->n_tries].username;
        login.password = (char *)logins.items[image->n_tries].password;
        request.auth = &login;
    }
    GrpcRequest call = {CRI_IMAGES("PullImage"), &request, &runtime__v1__pull_image_response__descriptor};
    image->call = grpc_call(pod->cri->channel, &call, on_pulled, container);
}

void cri_image_advance(CriSlot *container)
{
    const CriImage *image = &container->image;
    if (!image->call && image->step != IMAGE_IDLE)
        (image->step == IMAGE_PULL ? pull : find)(container);
}

void cri_image_begin(CriSlot *container, ImageStep step)
{
    CriImage *image = &container->image;
    cri_image_clear(image);
    image->name = symbol_ref(cri_container_recipe(container)->image);
    image->step = step;
    if (step == IMAGE_FIND && !image_is_well_formed(image->name)) {
        g_autofree char *message = g_strdup_printf(
            "Failed to apply default image tag \"%s\": couldn't parse image name \"%s\": invalid reference format",
            image->name, image->name);
        fail_inspection(container, "InvalidImageName", message);
    }
    cri_image_advance(container);
}
