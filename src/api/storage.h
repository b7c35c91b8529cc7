/* Volumes, claims and what decides where they can be used. */
#pragma once
#include "api/node.h"
#include "api/selector.h"

#define ANNOTATION_BIND_COMPLETED "pv.kubernetes.io/bind-completed"
#define ANNOTATION_KEPT_ON "berth/kept-on"         /* Of a volume that berth has made in a folder of this node. */
#define ANNOTATION_VOLUMES_DIR "berth/volumes-dir" /* Of a node that keeps such volumes. */
#define ANNOTATION_PROVISIONER "volume.kubernetes.io/storage-provisioner"
#define ANNOTATION_PROVISIONED_BY "pv.kubernetes.io/provisioned-by"
#define ANNOTATION_SELECTED_NODE "volume.kubernetes.io/selected-node"

typedef enum {
    ACCESS_READ_WRITE_ONCE = 1,
    ACCESS_READ_ONLY_MANY = 2,
    ACCESS_READ_WRITE_MANY = 4,
    ACCESS_READ_WRITE_ONCE_POD = 8,
} AccessMode;

/* What a volume offers, or a claim asks for. */
typedef struct {
    Symbol class_name, attributes_class;
    int64_t bytes;
    unsigned access_modes;
    bool is_block;
} StorageTerms;

/* A PersistentVolume. */
typedef struct {
    Object meta;
    StorageTerms terms;
    NodeSelector node_affinity;
    Symbol claim_namespace, claim_name, claim_uid; /* Empty with no claimRef. */
    Symbol driver, handle;                         /* Empty unless a CSI driver serves it. */
    Symbol in_tree_plugin;          /* Set for an in-tree disk whose CSI driver has a zone label of its own... */
    NodeSelector migrated_affinity; /* ...which stands for the zone on nodes that have moved to that driver. */
    Symbol provisioned_by;
    bool is_available;
} Volume;

/* A PersistentVolumeClaim. */
typedef struct {
    Object meta;
    StorageTerms terms;
    Selector selector;
    Symbol volume_name, selected_node;
    Symbol provisioner; /* The one that has been asked for a volume, or empty. */
    bool is_bound;      /* It names its volume, and the binding is complete. */
    bool is_lost;
} Claim;

typedef struct {
    Object meta;
    Symbol provisioner;
    NodeSelector allowed_topologies;
    bool waits_for_consumer, is_default;
} StorageClass;

typedef struct {
    Object meta;
    bool reports_capacity;
} CsiDriver;

typedef struct {
    Object meta;
    Symbols drivers;
    Amounts volume_limits; /* By driver. */
    Symbols migrated_plugins;
} CsiNode;

/* A CSIStorageCapacity. */
typedef struct {
    Object meta;
    Symbol class_name;
    Selector nodes;
    int64_t largest_volume; /* -1 when it tells none. */
} StorageCapacity;

/* A VolumeAttachment. */
typedef struct {
    Object meta;
    Symbol node, volume_name, attacher;
} Attachment;

bool storage_class_provisions(const StorageClass *class);

/* The CSI driver that now serves an in-tree volume source, or "". *id gets the disk's name there. */
const char *storage_migrated_driver(const Value *source, const char **id);

/* The CSI driver behind a provisioner, which may be an in-tree name. */
const char *storage_provisioner_driver(const char *provisioner);

bool volume_is_reserved_for(const Volume *volume, const Claim *claim);

/* Whether claim may be bound to volume, leaving aside where the volume can be reached from. */
bool volume_suits(const Volume *volume, const Claim *claim);

/* Of two volumes that suit a claim, whether a is the one to take: reserved for it, else smaller. b may be NULL. */
bool volume_is_better(const Volume *a, const Volume *b);

/* What a bound volume asks of a node, whose CSINode may be NULL. */
const NodeSelector *volume_affinity_on(const Volume *volume, const CsiNode *csi_node);
bool volume_affinity_reaches(const NodeSelector *affinity, const Node *node);

void volume_read(Object *object, const Value *document);
void claim_read(Object *object, const Value *document);
void storage_class_read(Object *object, const Value *document);
void csi_driver_read(Object *object, const Value *document);
void csi_node_read(Object *object, const Value *document);
void storage_capacity_read(Object *object, const Value *document);
void attachment_read(Object *object, const Value *document);
